#include "broker/redis/disk_reserve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "broker/disk_space.hpp"
#include "broker/redis/append_only_file.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kReserveBytes = std::int64_t{256} << 10U;
constexpr std::int64_t kReserveSlice = kReserveBytes / 8;

}  // namespace

void DiskReserve::update() {
  const std::optional<DiskSpace> space = disk_space_at(server_folder_);
  needed_ = space && space->free < kReserveBytes;
  const io::Fd file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!space || !file) return;
  std::int64_t held = ::lseek(file.get(), 0, SEEK_END);
  if (space->free >= 3 * kReserveBytes) {
    // If this fails, the next update tries again.
    if (held < kReserveBytes) ::posix_fallocate(file.get(), 0, kReserveBytes);
    return;
  }
  while (!secure_next_slice() && held > 0) {
    held = std::max<std::int64_t>(0, held - kReserveSlice);
    if (::ftruncate(file.get(), held) != 0) return;
  }
}

void DiskReserve::release() const { ::unlink(path_.c_str()); }

bool DiskReserve::secure_next_slice() const {
  const io::Fd file{::open(growing_part_path(server_folder_).c_str(), O_WRONLY | O_CLOEXEC)};
  const std::int64_t end = ::lseek(file.get(), 0, SEEK_END);
  if (::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, end, kReserveSlice) == 0) return true;
  // Not every file system can do that. Free room is then the next best thing.
  const std::optional<DiskSpace> space = disk_space_at(server_folder_);
  return space && space->free >= 2 * kReserveSlice;
}

}  // namespace tunemq::broker
