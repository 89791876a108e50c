#include "broker/core/scheduling/bad_agents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// A suspect is tried again after as long as it has been failing, within these bounds.
constexpr Seconds kShortestHold{30};
constexpr Seconds kLongestHold{900};
/// A retry waits this long for another agent. Then it takes its own, sooner than leave that idle.
constexpr Seconds kWaitForAnotherAgent{10};

/// What another agent must be, in order to take over.
enum class Standard : std::uint8_t {
  /// It is no suspect, and has succeeded or not yet failed.
  sound,
  /// It is sound, or has failed less often and in another way, perhaps only on bad inputs.
  better_bet,
};

bool meets(Standard standard, const AgentHistories& histories, const std::string& other,
           const AgentHistory& own) {
  const AgentHistory& theirs = histories.of(other);
  if (!histories.suspects().contains(other) && (theirs.has_succeeded || theirs.failed.empty()))
    return true;
  return standard == Standard::better_bet && !theirs.set_aside &&
         theirs.failed.size() < own.failed.size() && theirs.last_error != own.last_error;
}

bool has_substitute(const State& state, const Experiment& experiment, const std::string& agent,
                    const Demand& demand, Standard standard) {
  const AgentHistories& histories = experiment.agents;
  return std::ranges::any_of(state.agents, [&](const auto& entry) {
    const Inventory& inventory = entry.second.status.inventory;
    return inventory.name != agent &&
           meets(standard, histories, inventory.name, histories.of(agent)) &&
           is_eligible(entry.second, experiment) && fits_in(inventory.capacity, demand, 1) == 1;
  });
}

/// The same, for the trials that this suspect has failed.
bool can_replace(const State& state, const Experiment& experiment, const std::string& suspect,
                 Standard standard) {
  const Trial& failed = experiment.trial(*experiment.agents.of(suspect).failed.begin());
  const auto needs = needs_of(state, experiment, &failed.params);
  return needs && has_substitute(state, experiment, suspect, needs->demand, standard);
}

/// Whether all agents that are left were set aside. Trials then wait for a
/// better one, as they would if there were none at all.
bool are_all_set_aside(const State& state, const Experiment& experiment) {
  return std::ranges::all_of(state.agents, [&](const auto& entry) {
    return !is_eligible(entry.second, experiment) ||
           experiment.agents.of(entry.second.status.inventory.name).set_aside;
  });
}

std::string describe_fault(const Experiment& experiment, const std::string& agent,
                           const AgentHistory& history) {
  const std::vector<Attempt>& attempts = experiment.trial(*history.completed_elsewhere).attempts;
  const auto failed = std::ranges::find_if(attempts, [&](const Attempt& attempt) {
    return attempt.error && attempt.sole_agent() != nullptr && *attempt.sole_agent() == agent;
  });
  const TrialError& error = *failed->error;
  return fmt::format(
      "agent {} was set aside, since it failed {} in a row and trial {} then completed on another "
      "agent; its error was {}{}{}",
      agent, counted(std::ssize(history.failed), "trial"), *history.completed_elsewhere, error.type,
      error.type.empty() ? "" : ": ", error.message.substr(0, error.message.find('\n')));
}

/// The trial to run again elsewhere. None is needed while one of them has a retry ahead of it.
std::optional<TrialNumber> choose_probe(const Experiment& experiment, const AgentHistory& history) {
  const bool others_complete =
      experiment.count(TrialState::completed) + experiment.count(TrialState::pruned) > 0;
  const Trial& first = experiment.trial(*history.failed.begin());
  if (history.probe || !others_complete || first.state != TrialState::failed) return std::nullopt;
  return first.number;
}

}  // namespace

AgentNames agents_held_back(const State& state, const Experiment& experiment) {
  AgentNames held;
  for (const std::string& suspect : experiment.agents.suspects()) {
    const AgentHistory& history = experiment.agents.of(suspect);
    const Seconds hold =
        std::clamp(history.last_failure - history.first_failure, kShortestHold, kLongestHold);
    if (state.now.unix_time - history.last_failure < hold &&
        (can_replace(state, experiment, suspect, Standard::better_bet) ||
         (history.set_aside && are_all_set_aside(state, experiment))))
      held.insert(suspect);
  }
  return held;
}

const std::string* agent_to_avoid(const State& state, const Experiment& experiment,
                                  const Trial& trial, const Demand& demand) {
  if (trial.attempts.empty()) return nullptr;
  const Attempt& last = trial.attempts.back();
  const std::string* agent = last.sole_agent();
  if (agent == nullptr || !last.error || last.error->kind == ErrorKind::lost) return nullptr;
  const bool waits = experiment.agents.suspects().contains(*agent) ||
                     state.now.unix_time - *last.ended < kWaitForAnotherAgent;
  return waits && has_substitute(state, experiment, *agent, demand, Standard::better_bet) ? agent
                                                                                          : nullptr;
}

bool is_excused(const State& state, const Experiment& experiment, const Trial& trial) {
  const std::string* agent = trial.attempts.back().sole_agent();
  return agent != nullptr && experiment.agents.of(*agent).set_aside &&
         (has_substitute(state, experiment, *agent, trial.live->demand, Standard::better_bet) ||
          are_all_set_aside(state, experiment));
}

void review_agents(State& state, LoadedExperiment& experiment) {
  for (const std::string& suspect : experiment.agents.suspects()) {
    const AgentHistory& history = experiment.agents.of(suspect);
    if (history.set_aside) continue;
    if (history.completed_elsewhere) {
      const std::string reason = describe_fault(experiment, suspect, history);
      state.outbox.log_lines.push_back(fmt::format("experiment {}: {}", experiment.name, reason));
      record(state, experiment, event::AgentSetAside{suspect, reason});
    } else if (const auto probe = choose_probe(experiment, history);
               probe && can_replace(state, experiment, suspect, Standard::sound)) {
      record(state, experiment, event::AgentSuspected{suspect, *probe});
      record(state, experiment, event::TrialReopened{*probe});
    }
  }
}

std::vector<SetAside> agents_set_aside(const Experiment& experiment) {
  std::vector<SetAside> all;
  for (const std::string& suspect : experiment.agents.suspects()) {
    if (const auto& reason = experiment.agents.of(suspect).set_aside)
      all.push_back({suspect, experiment.name, *reason});
  }
  return all;
}

}  // namespace tunemq::broker
