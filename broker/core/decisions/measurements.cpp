#include "broker/core/decisions/measurements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/trials.hpp"
#include "broker/core/queries/records.hpp"

namespace tunemq::broker {
namespace {

/// What the trial's work has cost. Earlier attempts count only if this one went on from them.
Metrics cost_of(const Trial& trial, Seconds now) {
  const LiveAttempt& live = *trial.live;
  const Attempt& attempt = trial.attempts.back();
  if (attempt.workers.empty()) return {{"seconds", (now - attempt.started).count()}};
  if (live.ends.empty()) return {};

  Seconds seconds = std::ranges::max(live.ends, {}, &WorkerEnded::seconds).seconds;
  Seconds cpu_seconds{};
  std::int64_t peak_memory = 0;
  for (const WorkerEnded& end : live.ends) {
    cpu_seconds += end.cpu_seconds;
    peak_memory = std::max(peak_memory, end.peak_memory);
  }
  if (live.resumes()) {
    seconds += trial.seconds;
    // These two totals of the trial include this attempt already.
    cpu_seconds = trial.cpu_seconds;
    peak_memory = trial.peak_memory;
  }
  Metrics cost{{"seconds", to_microseconds(seconds).count()},
               {"cpu_seconds", to_microseconds(cpu_seconds).count()}};
  if (peak_memory > 0) cost["peak_memory"] = static_cast<double>(peak_memory);
  return cost;
}

}  // namespace

Metrics measure_objectives(const Experiment& experiment, const Trial& trial, Seconds now) {
  Metrics measured;
  for (const Objective& objective : experiment.spec->objectives) {
    if (experiment.reported_objectives.contains(objective.metric)) continue;
    measured.insert(cost_of(trial, now).extract(objective.metric));
  }
  return measured;
}

void withdraw_measurements(State& state, LoadedExperiment& experiment) {
  for (const auto& [metric, trials] : experiment.measured) {
    if (trials.empty() || !experiment.reported_objectives.contains(metric)) continue;
    const TrialError error{
        .kind = ErrorKind::no_score,
        .message = fmt::format("the trial never reported '{}', which other trials do", metric)};
    for (const TrialNumber number : std::set(trials)) {
      record(state, experiment, event::MeasurementWithdrawn{number, metric, error});
      finish_trial(state, experiment, number, TrialState::failed);
    }
  }
}

}  // namespace tunemq::broker
