#include "broker/disk_space.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

namespace tunemq::broker {
namespace {

constexpr std::int64_t kMebibyte = std::int64_t{1} << 20U;
constexpr std::uint64_t kFewestInodes = 16;

}  // namespace

bool DiskSpace::is_nearly_full() const {
  return is_full() || free < std::clamp(total / 10, 3 * kMebibyte, 1024 * kMebibyte);
}

bool DiskSpace::is_full() const {
  return out_of_inodes || free < std::clamp(total / 50, kMebibyte, 64 * kMebibyte);
}

std::optional<DiskSpace> disk_space_at(const std::string& path) {
  struct stat file{};
  struct statvfs disk{};
  if (::stat(path.c_str(), &file) != 0 || ::statvfs(path.c_str(), &disk) != 0 ||
      disk.f_blocks == 0) {
    return std::nullopt;
  }
  return DiskSpace{.device = file.st_dev,
                   .total = static_cast<std::int64_t>(disk.f_blocks * disk.f_frsize),
                   .free = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize),
                   .out_of_inodes = disk.f_files > 0 && disk.f_favail < kFewestInodes};
}

}  // namespace tunemq::broker
