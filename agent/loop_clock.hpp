/// The clock of the agent's loop, which stands still while the agent does.
#pragma once

#include <algorithm>
#include <utility>

#include "schemas/base/units.hpp"

namespace tunemq::agent {

/// When a virtual machine or a container is suspended, the monotonic clock may run on. Watchdogs
/// that went by it would then find every trial silent, so a long gap counts as a short one.
class LoopClock {
 public:
  /// Well above the longest time for which the loop waits.
  static constexpr Seconds kLongestTurn{0.5};

  explicit LoopClock(Seconds monotonic) : monotonic_(monotonic), now_(monotonic) {}

  /// Call this at the start of each turn.
  Seconds advance(Seconds monotonic) {
    const Seconds before = std::exchange(monotonic_, monotonic);
    return now_ += std::min(monotonic - before, kLongestTurn);
  }
  [[nodiscard]] Seconds now() const { return now_; }

 private:
  Seconds monotonic_;
  Seconds now_;
};

}  // namespace tunemq::agent
