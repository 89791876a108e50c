#include "broker/health_watch.hpp"

#include <fmt/format.h>

#include <set>

#include "broker/disk_space.hpp"
#include "io/log.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::chrono::milliseconds kHealthInterval{1000};
/// Someone who has just made room should not be told that there is none.
constexpr std::chrono::milliseconds kHealthIntervalWhenFull{100};

std::string describe_disk(const std::string& folder, const DiskSpace& space) {
  return fmt::format("the disk of {} is {}: {}; `tunemq delete` or `tunemq prune` makes room",
                     folder, space.is_full() ? "full, so new work waits" : "nearly full",
                     space.out_of_inodes ? "it has no inodes left"
                                         : fmt::format("{} of {} is free", format_size(space.free),
                                                       format_size(space.total)));
}

}  // namespace

HealthWatch::HealthWatch(const RedisAddress& redis, std::vector<std::string> folders)
    : memory_(redis), folders_(std::move(folders)) {
  check();
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_checking(stop); });
}

Health HealthWatch::latest() const {
  const std::scoped_lock lock{mutex_};
  return latest_;
}

void HealthWatch::check() {
  Health health = memory_.run();
  std::set<std::uint64_t> devices;
  for (const std::string& folder : folders_) {
    const std::optional<DiskSpace> space = disk_space_at(folder);
    if (!space || !space->is_nearly_full() || !devices.insert(space->device).second) continue;
    health.warnings.push_back(describe_disk(folder, *space));
    health.full |= space->is_full();
  }

  std::unique_lock lock{mutex_};
  const Health before = std::exchange(latest_, health);
  lock.unlock();
  // The figures in a warning change all the time, so only a change of state is logged.
  if (health.full == before.full && health.warnings.size() == before.warnings.size()) return;
  for (const std::string& warning : health.warnings) io::log_warning(warning);
  if (health.warnings.empty()) io::log_info("the stores have room again");
}

void HealthWatch::keep_checking(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock{mutex_};
    stopped_.wait_for(lock, stop, latest_.full ? kHealthIntervalWhenFull : kHealthInterval,
                      [] { return false; });
    lock.unlock();
    if (stop.stop_requested()) return;
    check();
  }
}

}  // namespace tunemq::broker
