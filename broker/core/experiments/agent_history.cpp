#include "broker/core/experiments/agent_history.hpp"

#include "broker/core/queries/error_groups.hpp"

namespace tunemq::broker {
namespace {

/// An agent that has completed trials must fail this many more than one that has not.
constexpr std::size_t kCreditForSuccess = 5;

}  // namespace

void AgentHistories::on_attempt_ended(const Trial& trial, Seconds time) {
  const Attempt& attempt = trial.attempts.back();
  const std::string* agent = attempt.sole_agent();
  if (agent == nullptr) return;
  // A lost agent is dealt with otherwise, and divergence is never an agent's fault.
  if (attempt.error && attempt.error->kind != ErrorKind::lost) {
    const bool is_trials_fault = on_failure_elsewhere(*agent, trial);
    if (!is_trials_fault && attempt.error->kind != ErrorKind::diverged)
      on_failure(*agent, trial, time);
  } else if (attempt.ending == Ending::exited || attempt.ending == Ending::paused ||
             (attempt.ending == Ending::stopped && trial.score)) {
    on_success(*agent, trial);
  }
}

void AgentHistories::on_success(const std::string& agent, const Trial& trial) {
  AgentHistory& history = histories_[agent];
  history.has_succeeded = true;
  if (!history.failed.empty()) clear(agent);
  for (const Attempt& earlier : trial.attempts) {
    if (!earlier.error || earlier.sole_agent() == nullptr) continue;
    AgentHistory& other = histories_[*earlier.sole_agent()];
    if (other.failed.contains(trial.number)) other.completed_elsewhere = trial.number;
  }
}

bool AgentHistories::on_failure_elsewhere(const std::string& agent, const Trial& trial) {
  const bool is_sound = of(agent).has_succeeded && !suspects_.contains(agent);
  bool fails_everywhere = false;
  for (const Attempt& earlier : trial.attempts) {
    const std::string* other = earlier.sole_agent();
    if (other == nullptr || *other == agent || !earlier.error) continue;
    AgentHistory& theirs = histories_[*other];
    const bool was_probe = theirs.probe == trial.number;
    if (theirs.set_aside || !(is_sound || was_probe) || theirs.failed.erase(trial.number) == 0)
      continue;
    fails_everywhere |= is_sound;
    if (theirs.completed_elsewhere == trial.number) theirs.completed_elsewhere.reset();
    if (was_probe) theirs.probe.reset();
    // Only the same error on a sound agent speaks for the other one. After any other outcome, the
    // next of its failed trials is tried.
    const bool acquits = is_sound && error_signature(*earlier.error) ==
                                         error_signature(*trial.attempts.back().error);
    if (was_probe && (acquits || theirs.failed.empty())) failures_to_suspect_ *= 2;
    if ((was_probe && acquits) || theirs.failed.empty()) clear(*other);
    if (acquits && theirs.failed.size() < failures_to_suspect_) suspects_.erase(*other);
  }
  return fails_everywhere;
}

void AgentHistories::on_failure(const std::string& agent, const Trial& trial, Seconds time) {
  AgentHistory& history = histories_[agent];
  if (history.failed.empty()) history.first_failure = time;
  history.last_failure = time;
  history.last_error = error_signature(*trial.attempts.back().error);
  history.failed.insert(trial.number);
  const std::size_t credit = history.has_succeeded ? kCreditForSuccess : 0;
  if (history.failed.size() >= failures_to_suspect_ + credit) suspects_.insert(agent);
}

void AgentHistories::clear(const std::string& agent) {
  AgentHistory& history = histories_[agent];
  history = {.has_succeeded = history.has_succeeded};
  suspects_.erase(agent);
}

void AgentHistories::on_suspected(const event::AgentSuspected& change) {
  histories_[change.agent].probe = change.probe;
}

const std::set<TrialNumber>& AgentHistories::on_set_aside(const event::AgentSetAside& change) {
  AgentHistory& history = histories_[change.agent];
  history.set_aside = change.reason;
  return history.failed;
}

const AgentHistory& AgentHistories::of(const std::string& agent) const {
  static const AgentHistory kNone;
  const auto found = histories_.find(agent);
  return found == histories_.end() ? kNone : found->second;
}

}  // namespace tunemq::broker
