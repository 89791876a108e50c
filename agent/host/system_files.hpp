/// Reading /proc and /sys, where a file that is absent or unreadable only means "not here".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunemq::agent {

/// The parts between any of `separators`, without the empty ones.
[[nodiscard]] std::vector<std::string> split_at(std::string_view text, std::string_view separators);

/// The file's content, cut by split_at.
[[nodiscard]] std::vector<std::string> read_parts(const std::string& path,
                                                  std::string_view separators = " \t\n");

/// The word after `key`, in a file of lines such as `MemTotal: 8 kB` or `DRIVER=xe`.
[[nodiscard]] std::string read_property(const std::string& path, std::string_view key);

/// The numbers of the entries of `folder` that are named `prefix` and a number, in order.
[[nodiscard]] std::vector<std::int64_t> numbered_entries(const std::string& folder,
                                                         std::string_view prefix);

}  // namespace tunemq::agent
