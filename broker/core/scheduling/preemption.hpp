/// `preempt`: makes room for a trial by ending trials of lower priority.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "broker/core/scheduling/free_capacity.hpp"

namespace tunemq::broker {

/// Serves one round of placement. It reckons with the room that trials preempted earlier are about
/// to leave, so that waiting through their grace takes no further ones.
class Preemption {
 public:
  explicit Preemption(State& state) : state_(state) {}

  /// Notes room that this round has set apart for a trial that is yet to be drawn.
  void note_reserved(const Agent& agent, const Demand& demand);

  /// Preempts as few trials as it must, those that lose the least work, and returns the agents on
  /// which the workers will fit. It preempts none unless all workers will.
  [[nodiscard]] std::optional<std::vector<const Agent*>> make_room(const Candidates& candidates,
                                                                   const Needs& needs);

 private:
  State& state_;
  std::map<const Agent*, std::vector<Demand>> promised_;
};

}  // namespace tunemq::broker
