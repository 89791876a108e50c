/// How each agent has fared with an experiment's trials. `apply` keeps this up to date, and
/// scheduling/bad_agents.hpp decides from it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "broker/core/experiments/trial.hpp"

namespace tunemq::broker {

struct AgentHistory {
  bool has_succeeded = false;
  std::set<TrialNumber> failed;  ///< Since its last success.
  Seconds first_failure{};       ///< Of those in `failed`.
  Seconds last_failure{};
  std::string last_error;                          ///< Its signature.
  std::optional<TrialNumber> completed_elsewhere;  ///< One of `failed`.
  std::optional<TrialNumber> probe;      ///< One of `failed` that runs again, on another agent.
  std::optional<std::string> set_aside;  ///< The reason, until it next succeeds.
};

/// Agents are known by name, so that a restart does not clear a bad one.
class AgentHistories {
 public:
  void on_attempt_ended(const Trial& trial, Seconds time);
  void on_suspected(const event::AgentSuspected& change);
  /// Returns the trials that the agent has failed.
  const std::set<TrialNumber>& on_set_aside(const event::AgentSetAside& change);

  /// An empty one for an agent that has ended no attempt.
  [[nodiscard]] const AgentHistory& of(const std::string& agent) const;
  /// The agents that have failed so many trials in a row that the fault may be theirs.
  [[nodiscard]] const std::set<std::string>& suspects() const { return suspects_; }

 private:
  void on_success(const std::string& agent, const Trial& trial);
  void on_failure(const std::string& agent, const Trial& trial, Seconds time);
  /// Reviews the other agents that failed this trial before. Says whether it is at fault itself.
  bool on_failure_elsewhere(const std::string& agent, const Trial& trial);
  void clear(const std::string& agent);

  std::map<std::string, AgentHistory> histories_;
  std::set<std::string> suspects_;
  /// How many failures in a row make a suspect. It doubles whenever one proves innocent, so an
  /// experiment in which many trials fail soon stops suspecting.
  std::size_t failures_to_suspect_ = 3;
};

}  // namespace tunemq::broker
