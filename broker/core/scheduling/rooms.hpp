/// Which agents can run what, and how much room they have during one round of placement.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/state.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

/// Whether the agent is there, takes work, and is not tied to another experiment.
[[nodiscard]] bool serves(const Agent& agent, const Experiment& experiment);

/// What the experiment requires and the agent lacks, other than amounts: "the label zone=eu".
[[nodiscard]] std::optional<std::string> missing_trait(const Agent& agent, const Spec& spec);

/// How many workers of this demand the suitable agents could run if they were idle, up to `enough`.
[[nodiscard]] std::int64_t count_fits(const State& state, const Experiment& experiment,
                                      const Demand& demand, std::int64_t enough);

/// Whether every trial needs the same.
[[nodiscard]] bool has_fixed_needs(const Spec& spec);

/// What a trial needs, after `fallback: cpu`. With no `params`, the least that any trial needs.
Result<Needs> needs_of(const State& state, const Experiment& experiment, const Params* params);

/// How many of its trials the connected agents could run at once.
[[nodiscard]] std::int64_t count_slots(const State& state, const Experiment& experiment);

/// The free room of all agents, from which one round of placement takes.
class Rooms {
 public:
  explicit Rooms(const State& state);

  /// Takes room for all workers or for none, and returns their agents by rank. It starts with the
  /// emptiest agent and keeps workers together where it can.
  [[nodiscard]] std::optional<std::vector<const Agent*>> take(const Experiment& experiment,
                                                              const Needs& needs);

  /// For a trial that does not fit yet: keeps what it lacks from all later takers, on the agents
  /// where it will fit soonest. Otherwise small trials would starve it.
  void hold(const Experiment& experiment, const Needs& needs);

  /// Finds a busy agent that can line up one more short trial.
  [[nodiscard]] const Agent* queue(const Experiment& experiment, const Demand& demand);

 private:
  struct Room {
    const Agent* agent = nullptr;
    /// Its cores less those of its seats. An agent frees a worker's cores before it reports the
    /// end; going by `free` alone, a serial search would draw a trial without the last result.
    Amount unseated;
    std::int64_t seats = 0;
    std::optional<Capacity> free;  ///< Worked out when first needed; most rounds need few.

    bool take(const Demand& demand);
  };

  /// Works out `free`.
  Room& survey(Room& room) const;
  /// Restores the order after the rooms at these places, in ascending order, have been taken from.
  void reorder(const std::vector<std::size_t>& places);
  static bool is_emptier(const Room* one, const Room* other);

  const State& state_;
  std::vector<Room> rooms_;
  std::vector<Room*> emptiest_first_;
};

}  // namespace tunemq::broker
