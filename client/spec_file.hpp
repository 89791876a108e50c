/// Reads specs, and the files that go with them, from disk.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "schemas/base/result.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// Reads a YAML or JSON spec. Its default name is the file's stem, and its `workdir` is made
/// absolute against the file's folder.
Result<Spec> read_spec_file(const std::string& path, const std::string& encoding = "");

/// Gives a file or a pipe to `take` a block at a time, until it ends or `take` returns false.
Result<> read_in_blocks(const std::string& path, const std::function<bool(std::string_view)>& take);

/// The bytes of a file or a pipe that describes an experiment. Reading stops just past the limit
/// on their size, which the parsers then report.
Result<std::string> read_spec_bytes(const std::string& path);

/// The same for a file of points, which may be far larger than a spec.
Result<std::string> read_points_bytes(const std::string& path);

/// Makes `workdir` absolute against the folder of the spec's file; with no file, the current one.
void make_workdir_absolute(Spec& spec, const std::string& path);

}  // namespace tunemq
