/// The files in which the private server records its writes.
#pragma once

#include <optional>
#include <string>

#include "schemas/base/result.hpp"

namespace tunemq::broker {

/// The folder inside a server's own in which Redis 7 and later keep the append-only file's parts.
inline constexpr const char* kAppendOnlyFolder = "appendonlydir";

/// The name of the snapshot that the parts begin with, if the manifest has one.
[[nodiscard]] std::optional<std::string> base_part_name(const std::string& server_folder);
/// The path of the file to which the server appends. It may not exist yet.
[[nodiscard]] std::string growing_part_path(const std::string& server_folder);

/// A power cut can leave a file with its new length, but zeros in place of its last write, which
/// was then never acknowledged. Redis would take them for damage, so this cuts them off. No server
/// may be running.
Result<> cut_trailing_zeros(const std::string& server_folder);

}  // namespace tunemq::broker
