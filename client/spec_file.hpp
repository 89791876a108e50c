/// Specs that are read from disk.
#pragma once

#include <string>

#include "schemas/result.hpp"
#include "schemas/spec.hpp"

namespace tunemq {

/// Reads a YAML or JSON spec. Its default name is the file's stem, and its `workdir` is made
/// absolute against the file's folder.
Result<Spec> read_spec_file(const std::string& path);

}  // namespace tunemq
