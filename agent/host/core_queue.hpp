/// Shares a host's cores evenly between its agents. Without this, the first agent would take each
/// core back the moment it freed it, and a second `tunemq run` would wait for the whole first one.
#pragma once

#include <cstdint>
#include <map>

#include "agent/host/claims.hpp"

namespace tunemq::agent {

/// An agent that finds no core free locks a ticket in kQueue, whose offset says how many it holds.
/// One that holds more then leaves free cores alone for a while. An agent cannot know whether its
/// broker has work for it, so a ticket that is not used in that time is ignored from then on.
class CoreQueue {
 public:
  CoreQueue(Claims& claims, Seconds yield_time) : claims_(claims), yield_time_(yield_time) {}

  /// Takes a ticket, which says that this agent holds `held` cores and could use more.
  void wait(std::int64_t held, Seconds now);
  void leave();
  /// Whether an agent with `held` cores should leave those that are free now to another.
  [[nodiscard]] bool must_yield(std::int64_t held, const Spans& others, Seconds now);

 private:
  Claims& claims_;
  Seconds yield_time_;
  Spans ticket_;
  std::int64_t held_ = 0;
  Seconds issued_{};
  std::map<std::int64_t, Seconds> yielding_since_;  ///< By the offset of another's ticket.
};

}  // namespace tunemq::agent
