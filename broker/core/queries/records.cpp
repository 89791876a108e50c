#include "broker/core/queries/records.hpp"

#include <cmath>

#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "schemas/spec/command_line.hpp"

namespace tunemq::broker {
namespace {

void add_last_attempt(TrialRecord& record, const Trial& trial) {
  const Attempt& last = trial.attempts.back();
  if (!last.workers.empty()) record.agent = last.workers.front().placed.agent;
  if (last.workers.empty() || trial.started()) record.started = to_microseconds(last.started);
  if (record.started && last.ended) record.ended = to_microseconds(*last.ended);
  record.exit_status = last.exit_status;
}

template <class T>
std::optional<T> unboxed(const std::unique_ptr<const T>& box) {
  return box ? std::optional(*box) : std::nullopt;
}

}  // namespace

Seconds to_microseconds(Seconds time) { return Seconds{std::round(time.count() * 1e6) / 1e6}; }

TrialRecord make_record(const Experiment& experiment, const Trial& trial) {
  const Spec& spec = *experiment.spec;
  const TrialExtras& extras = trial.extras();
  TrialRecord record{
      .trial = trial.number,
      .state = trial.state,
      .params = experiment.params_of(trial),
      .score = trial.score && std::isfinite(*trial.score) ? trial.score : std::nullopt,
      .metrics = final_metrics(spec, trial),
      .step = trial.step(),
      .attempts = std::ssize(trial.attempts),
      .seconds = to_microseconds(trial.seconds),
      .seed = trial.seed,
      .name =
          expand_trial_name(spec, trial.params,
                            {.trial = trial.number, .seed = trial.seed, .spelled = extras.spelled}),
      .reason = extras.reason,
      .revision = trial.revision,
      .origin = trial.origin,
      .spelled = extras.spelled,
  };
  if (!extras.attrs.empty()) record.attrs = extras.attrs;
  if (!trial.attempts.empty()) add_last_attempt(record, trial);
  if (const auto scored = scored_step(spec, trial); scored && is_finished(trial.state))
    record.step = scored;
  if (const TrialError* error = trial.error()) record.error = *error;
  if (!spec.constraints.empty() && trial.score)
    record.feasible = violation(spec, record.metrics) == 0;
  if (trial.peak_memory > 0) record.peak_memory = trial.peak_memory;
  if (trial.cpu_seconds > Seconds{}) record.cpu_seconds = to_microseconds(trial.cpu_seconds);
  if (!extras.schedule.empty()) record.schedule = extras.schedule;
  if (spec.repeats > 1 || spec.confirm > 0) record.set = extras.confirms.value_or(trial.set);
  if (spec.repeats > 1 && !spec.is_batch()) {
    const search::Observation set = observe(experiment, *record.set);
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
    records.push_back({std::ssize(records) + 1, attempt.started, attempt.ended, attempt.ending,
                       unboxed(attempt.error)});
    for (const Worker& worker : attempt.workers) {
      const std::string blobs = experiment.blobs(trial.number, worker.placed.worker);
      records.back().workers.push_back(
          {worker.placed.agent, worker.placement.value_or(Placement{}), blobs + "log",
           unboxed(worker.artifacts), worker.log_bytes,
           worker.kept_stdout ? std::optional(blobs + "stdout") : std::nullopt});
    }
  }
  return records;
}

}  // namespace tunemq::broker
