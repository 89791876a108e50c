/// Finds the files that match a pattern. glob(3) would do, but it lacks `**`.
#pragma once

#include <string>
#include <vector>

namespace tunemq::agent {

/// The paths that match `pattern`, which is absolute. `*`, `?` and `[a-z]` match within one name,
/// and `**` matches any number of folders. None matches a leading dot, and `**` follows no link.
/// A name that exists as it is written matches only itself, so a path may hold `[64, 64]`.
[[nodiscard]] std::vector<std::string> matching_paths(const std::string& pattern);

}  // namespace tunemq::agent
