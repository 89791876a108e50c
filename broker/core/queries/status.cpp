#include "broker/core/queries/status.hpp"

#include <algorithm>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/hints/hints.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/waiting.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kRunningListed = 64;

bool is_queued(const Trial& trial) { return trial.live && trial.live->queued && !trial.started(); }

/// Whether trials run, or there is someone to start them. After Ctrl-C there is neither.
bool is_making_progress(const State& state, const Experiment& experiment) {
  if (!experiment.running.empty()) return true;
  if (experiment.state == ExperimentState::paused) return false;
  return !experiment.spec->runs_on_agents() ||
         std::ranges::any_of(state.agents, [&](const auto& entry) {
           return takes_work_of(entry.second, experiment);
         });
}

std::optional<Seconds> time_left(const Experiment& experiment, const ExperimentStatus& status) {
  std::optional<Seconds> left;
  // A paused trial has done most of what the average trial will do.
  const std::int64_t done = experiment.finished() + experiment.count(TrialState::paused);
  if (status.trials && done > 0) {
    const std::int64_t to_do = std::max(*status.trials - done, std::ssize(experiment.running));
    left = status.seconds * (static_cast<double>(to_do) / static_cast<double>(done));
  }
  if (const std::optional<Seconds> budget = experiment.spec->stop.time) {
    left = std::min(left.value_or(*budget), std::max(Seconds{}, *budget - status.seconds));
  }
  return left;
}

}  // namespace

TrialRecord live_record(const State& state, const LoadedExperiment& experiment,
                        const Trial& trial) {
  TrialRecord record = make_record(experiment, trial);
  if (is_queued(trial)) record.state = TrialState::waiting;
  if (record.state == TrialState::waiting) record.reason = why_waiting(state, experiment, &trial);
  if (record.state == TrialState::paused) record.reason = "it waits for its rivals' results";
  if (record.state == TrialState::running) {
    record.seconds += std::max(Seconds{}, state.now.unix_time - trial.attempts.back().started);
  }
  return record;
}

ExperimentStatus make_status(const State& state, const LoadedExperiment& experiment) {
  ExperimentStatus status{.name = experiment.name,
                          .id = experiment.id,
                          .state = experiment.state,
                          .reason = experiment.reason,
                          .search = std::string(name_of(experiment.plan.method)),
                          .best = best_record(experiment),
                          .created = experiment.created,
                          .seconds = experiment.seconds_at(state.now.unix_time),
                          .seq = experiment.seq};
  if (const auto left = sets_left(experiment)) {
    status.trials = std::ssize(experiment.trials) + (*left * experiment.spec->repeats);
  }
  for (const std::string_view name : enum_names(TrialState{})) {
    status.counts.emplace(name, experiment.count(*enum_named<TrialState>(name)));
  }
  for (const TrialNumber number : experiment.running) {
    const Trial& trial = experiment.trial(number);
    if (is_queued(trial)) {
      --status.counts[std::string(name_of(TrialState::running))];
      ++status.counts[std::string(name_of(TrialState::waiting))];
    } else if (status.running.size() < kRunningListed) {
      status.running.push_back(live_record(state, experiment, trial));
    }
  }
  status.hints = hints_for(state, experiment);
  if (is_finished(experiment.state)) return status;

  if (!experiment.waiting.empty()) {
    status.waiting = why_waiting(state, experiment, &experiment.trial(*experiment.waiting.begin()));
  } else if (sets_left(experiment) != 0) {
    status.waiting = why_waiting(state, experiment, nullptr);
  }
  status.unplaceable = is_unplaceable(state, experiment);
  if (is_making_progress(state, experiment) && !status.unplaceable)
    status.seconds_left = time_left(experiment, status);
  return status;
}

Summary make_summary(const State& state, const LoadedExperiment& experiment) {
  Summary summary{.status = make_status(state, experiment),
                  .creation_key = experiment.creation_key};
  for (const auto& blob : {experiment.submission.snapshot, experiment.submission.payload}) {
    if (blob) summary.shared_blobs.push_back(blob->key);
  }
  return summary;
}

}  // namespace tunemq::broker
