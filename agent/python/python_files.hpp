/// The .py files of agent/python/ are built into the program and written out at run time, so that
/// a trial's Python needs nothing installed. Their folder goes first on a trial's PYTHONPATH.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"

namespace tunemq::agent {

struct EmbeddedFile {
  std::string_view path;  ///< Relative to agent/python/.
  std::string_view text;
};

/// The build generates this function from embedded_files.cpp.in.
[[nodiscard]] std::span<const EmbeddedFile> embedded_python_files();

/// Writes all of them into `folder`, which it makes. Every user may read them.
Result<> write_python_files(const std::string& folder);

/// The fork server's script, among the files in `folder`.
[[nodiscard]] std::string fork_server_file(const std::string& folder);

}  // namespace tunemq::agent
