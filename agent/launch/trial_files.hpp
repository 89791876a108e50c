/// Reads a file at a path that a trial or its spec has chosen.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schemas/base/result.hpp"

namespace tunemq::agent {

/// If `allowed_folders` has any, a file that lies outside them is refused, so that no link makes
/// the agent read what the trial may not. A failure's message does not name the file.
Result<std::string> read_trial_file(const std::string& path, std::int64_t max_bytes,
                                    const std::vector<std::string>& allowed_folders);

}  // namespace tunemq::agent
