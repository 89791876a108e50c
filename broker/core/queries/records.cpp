#include "broker/core/queries/records.hpp"

#include <cmath>

#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::broker {

Seconds to_microseconds(Seconds time) { return Seconds{std::round(time.count() * 1e6) / 1e6}; }

TrialRecord make_record(const Experiment& experiment, const Trial& trial) {
  const Spec& spec = *experiment.spec;
  TrialRecord record{
      .trial = trial.number,
      .state = trial.state,
      .params = trial.params,
      .score = trial.score && std::isfinite(*trial.score) ? trial.score : std::nullopt,
      .metrics = final_metrics(spec, trial),
      .step = trial.step(),
      .attempts = std::ssize(trial.attempts),
      .seconds = to_microseconds(trial.seconds),
      .seed = trial.seed,
      .name = expand_trial_name(spec, trial.params, {.trial = trial.number, .seed = trial.seed}),
      .reason = trial.reason,
  };
  if (!trial.attempts.empty() && !trial.attempts.back().workers.empty()) {
    record.agent = trial.attempts.back().workers.front().placed.agent;
  }
  if (const auto scored = scored_step(spec, trial); scored && is_finished(trial.state))
    record.step = scored;
  if (const TrialError* error = trial.error()) record.error = *error;
  if (!spec.constraints.empty() && trial.score)
    record.feasible = violation(spec, record.metrics) == 0;
  if (trial.peak_memory > 0) record.peak_memory = trial.peak_memory;
  if (trial.cpu_seconds > Seconds{}) record.cpu_seconds = to_microseconds(trial.cpu_seconds);
  if (!trial.schedule.empty()) record.schedule = trial.schedule;
  if (spec.repeats > 1) {
    record.set = trial.number / spec.repeats;
    const bool whole = *record.set < experiment.sets() && !spec.is_batch();
    const auto set = whole ? observe(experiment, *record.set) : search::Observation{};
    if (set.outcome == search::Outcome::completed) {
      record.mean_score = spec.objectives.front().loss(set.losses.front());
    }
  }
  return record;
}

std::optional<TrialRecord> best_record(const Experiment& experiment) {
  if (!experiment.best) return std::nullopt;
  return make_record(experiment, experiment.trial(experiment.best->trial));
}

std::vector<AttemptRecord> attempt_records(const Experiment& experiment, const Trial& trial) {
  std::vector<AttemptRecord> records;
  for (const Attempt& attempt : trial.attempts) {
    records.push_back(
        {std::ssize(records) + 1, attempt.started, attempt.ended, attempt.ending, attempt.error});
    for (const Worker& worker : attempt.workers) {
      records.back().workers.push_back(
          {worker.placed.agent, worker.placement.value_or(Placement{}),
           experiment.blobs(trial.number, worker.placed.worker) + "log", worker.artifacts});
    }
  }
  return records;
}

}  // namespace tunemq::broker
