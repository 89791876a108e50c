/// How full a disk is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tunemq::broker {

struct DiskSpace {
  std::uint64_t device = 0;
  std::int64_t total = 0;
  std::int64_t free = 0;  ///< For ordinary users.
  bool out_of_inodes = false;

  [[nodiscard]] bool is_nearly_full() const;
  /// What is left is for the work under way.
  [[nodiscard]] bool is_full() const;
};

/// Gives nothing if the path is absent, or if its file system does not say.
[[nodiscard]] std::optional<DiskSpace> disk_space_at(const std::string& path);

}  // namespace tunemq::broker
