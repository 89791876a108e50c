/// Shares a host's cores evenly between its agents. Without this, the first agent would take each
/// core back the moment it freed it, and a second `tunemq run` would wait for the whole first one.
#pragma once

#include <cstdint>
#include <map>

#include "agent/host/claims.hpp"

namespace tunemq::agent {

/// An agent that finds no free core takes a ticket: it locks a byte in kQueue, whose offset encodes
/// how many cores it holds. An agent that holds more cores then leaves free ones alone for
/// `yield_time`. The waiting agent may have no work for them, which it cannot know, so a ticket
/// that is still there after that time is ignored.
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
  /// When this agent began to yield to each ticket of another, by the ticket's offset.
  std::map<std::int64_t, Seconds> yielding_since_;
};

}  // namespace tunemq::agent
