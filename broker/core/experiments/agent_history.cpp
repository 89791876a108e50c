#include "broker/core/experiments/agent_history.hpp"

namespace tunemq::broker {
namespace {

/// An agent that has completed trials must fail this many more than one that has not.
constexpr std::size_t kCreditForSuccess = 5;

/// Whether an agent could be the cause. A lost one is dealt with otherwise.
bool may_be_agents_fault(const TrialError& error) {
  return error.kind != ErrorKind::diverged && error.kind != ErrorKind::lost;
}

}  // namespace

void AgentHistories::on_attempt_ended(const Trial& trial, Seconds time) {
  const Attempt& attempt = trial.attempts.back();
  const std::string* agent = attempt.sole_agent();
  if (agent == nullptr) return;
  if (attempt.error && may_be_agents_fault(*attempt.error)) {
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

void AgentHistories::on_failure(const std::string& agent, const Trial& trial, Seconds time) {
  AgentHistory& history = histories_[agent];
  const bool is_sound = history.has_succeeded && !suspects_.contains(agent);
  bool fails_everywhere = false;
  for (const Attempt& earlier : trial.attempts) {
    const std::string* other = earlier.sole_agent();
    if (!is_sound || other == nullptr || *other == agent) continue;
    AgentHistory& theirs = histories_[*other];
    if (theirs.set_aside || theirs.failed.erase(trial.number) == 0) continue;
    fails_everywhere = true;
    if (theirs.completed_elsewhere == trial.number) theirs.completed_elsewhere.reset();
    if (theirs.probe == trial.number) failures_to_suspect_ *= 2;
    if (theirs.probe == trial.number || theirs.failed.empty()) clear(*other);
    if (theirs.failed.size() < failures_to_suspect_) suspects_.erase(*other);
  }
  if (fails_everywhere) return;

  if (history.failed.empty()) history.first_failure = time;
  history.last_failure = time;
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
