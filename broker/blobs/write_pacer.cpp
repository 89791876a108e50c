#include "broker/blobs/write_pacer.hpp"

#include <thread>

#include "io/clock.hpp"

namespace tunemq::broker {
namespace {

constexpr Seconds kWriteInterval{1};

}  // namespace

void WritePacer::wait_for_turn(const std::string& object) {
  std::unique_lock lock{mutex_};
  const Seconds now = io::monotonic_time();
  forget_turns_before(now);
  Seconds& next_turn = next_turns_.try_emplace(object, now).first->second;
  const Seconds wait = next_turn - now;
  next_turn += kWriteInterval;
  lock.unlock();
  std::this_thread::sleep_for(wait);
}

bool WritePacer::try_take_turn(const std::string& object) {
  const std::scoped_lock lock{mutex_};
  const Seconds now = io::monotonic_time();
  forget_turns_before(now);
  return next_turns_.try_emplace(object, now + kWriteInterval).second;
}

void WritePacer::forget_turns_before(Seconds now) {
  std::erase_if(next_turns_, [&](const auto& entry) { return entry.second <= now; });
}

}  // namespace tunemq::broker
