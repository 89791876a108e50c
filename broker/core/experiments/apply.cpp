#include "broker/core/experiments/apply.hpp"

#include <limits>

#include "broker/core/experiments/event_checks.hpp"
#include "broker/core/experiments/observations.hpp"

namespace tunemq::broker {

void tell_policy_of_outcome(Experiment& experiment, const Trial& trial, TrialState outcome) {
  if (trial.origin == Origin::confirmation) return;
  const bool scored = outcome == TrialState::completed || outcome == TrialState::pruned;
  const double loss = scored ? experiment.loss(trial) : std::numeric_limits<double>::infinity();
  const Spec& spec = *experiment.spec;
  if (outcome == TrialState::completed &&
      (spec.constraints.empty() || violation(spec, final_metrics(spec, trial)) == 0)) {
    experiment.policy->on_completed(trial.number, loss);
  }
  experiment.policy->on_finished(trial.number, loss);
}

void remember_key(Experiment& experiment, const std::optional<std::string>& key,
                  TrialNumber trial) {
  if (key && !key->empty()) experiment.keys.emplace(*key, trial);
}

Result<std::vector<std::string>> apply(Experiment& experiment, const event::Entry& entry) {
  if (auto fits = check_event(experiment, entry); !fits) return fits.failure();
  const bool had_broker = !std::holds_alternative<event::BrokerChanged>(entry.change);
  const Seconds seconds = had_broker ? experiment.seconds_at(entry.time) : experiment.seconds;
  std::vector<std::string> released;
  if (event::trial_of(entry.change)) {
    released = apply_to_trial(experiment, entry);
  } else if (auto applied = apply_to_experiment(experiment, entry); !applied) {
    return applied.failure();
  }
  experiment.seconds = seconds;
  experiment.seq = entry.seq;
  experiment.last_event = entry.time;
  experiment.event_bytes += entry.bytes;
  gather_evidence(experiment, entry.change);
  return released;
}

}  // namespace tunemq::broker
