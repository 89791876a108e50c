/// Tracks what each agent has free while one round of placement hands it out.
#pragma once

#include <optional>
#include <vector>

#include "broker/core/scheduling/bad_agents.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

/// The agents that may run one trial.
struct Candidates {
  const Experiment& experiment;
  const AgentNames& held_back;
  const std::string* avoided = nullptr;

  [[nodiscard]] bool admits(const Agent& agent) const;
};

class FreeCapacity {
 public:
  explicit FreeCapacity(const State& state);

  /// Takes room for all workers or for none, and returns their agents by rank. It starts with the
  /// emptiest agent and keeps workers together where it can.
  [[nodiscard]] std::optional<std::vector<const Agent*>> take(const Candidates& candidates,
                                                              const Needs& needs);

  /// For a trial that does not fit yet: keeps what it lacks from all later takers, on the agents
  /// where it will fit soonest. Otherwise small trials would starve it.
  void hold(const Candidates& candidates, const Needs& needs);

  /// The same for one worker, on the agent where room is being made for it.
  void hold_on(const Agent& agent, const Demand& demand);

  /// Finds a busy agent that can line up one more short trial.
  [[nodiscard]] const Agent* queue(const Candidates& candidates, const Demand& demand);

 private:
  struct AgentCapacity {
    const Agent* agent = nullptr;
    /// Its cores less those of its assigned workers. An agent frees a worker's cores before it
    /// reports the end, so by `free` alone a serial search would draw a trial without the last
    /// result.
    Amount unassigned_cpus;
    std::int64_t assigned = 0;
    std::optional<Capacity> free;  ///< Worked out when first needed; most rounds need few.

    bool take(const Demand& demand);
    void hold(const Demand& demand);
  };

  /// Fills in `free`: what the agent last called free, less the workers that it has not yet seen.
  AgentCapacity& with_free_capacity(AgentCapacity& capacity) const;
  /// Restores the order after the agents at these indexes, which ascend, have been given work.
  void reorder(const std::vector<std::size_t>& places);
  static bool is_emptier(const AgentCapacity* one, const AgentCapacity* other);

  const State& state_;
  std::vector<AgentCapacity> agents_;
  std::vector<AgentCapacity*> emptiest_first_;
};

}  // namespace tunemq::broker
