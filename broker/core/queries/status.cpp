#include "broker/core/queries/status.hpp"

#include <algorithm>
#include <cmath>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/waiting.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kRunningListed = 64;
/// Hints on use come from the first trials alone, so that their words never change.
constexpr TrialNumber kTrialsForUseHints = 4;
constexpr Seconds kLongEnoughToJudgeUse{2};
constexpr double kFarMore = 4;

bool is_queued(const Trial& trial) { return trial.live && trial.live->queued && !trial.started(); }

void hint_at_idle_agents(const State& state, const LoadedExperiment& experiment,
                         std::vector<std::string>& hints) {
  const Spec& spec = *experiment.spec;
  if (const std::optional<std::int64_t> limit = experiment.plan.concurrency) {
    const std::int64_t slots = count_slots(state, experiment);
    const bool more_to_run = experiment.set_limit().value_or(*limit + 1) * spec.repeats > *limit;
    if (more_to_run && spec.concurrency && slots > 2 * *limit) {
      hints.push_back("concurrency: " + std::to_string(*limit) + " leaves most of the machine " +
                      "unused; raise it, or give each trial more resources.cpus");
    } else if (more_to_run && !spec.concurrency && slots > *limit) {
      hints.push_back(
          "at most " + std::to_string(*limit) + " trials run at once, so that the " +
          "searcher can learn from results; set concurrency to use more of the machine");
    }
  }
  const Quantity& gpus = spec.resources.gpus;
  const bool hidden = std::ranges::any_of(state.agents, [&](const auto& entry) {
    return takes_work_of(entry.second, experiment) &&
           !entry.second.status.inventory.ids.gpus.empty();
  });
  if (hidden && gpus.number == 0 && gpus.parameter.empty()) {
    hints.emplace_back(
        "GPUs are hidden from the trials, since the spec asks for none; "
        "set resources.gpus to use them");
  }
}

void hint_at_unused_resources(const Experiment& experiment, std::vector<std::string>& hints) {
  if (!experiment.has_trial(kTrialsForUseHints - 1)) return;
  double cpus = 0;
  std::int64_t memory = 0;
  for (TrialNumber number = 0; number < kTrialsForUseHints; ++number) {
    const Trial& trial = experiment.trial(number);
    if (!is_finished(trial.state) || trial.seconds < kLongEnoughToJudgeUse) return;
    const auto workers = static_cast<double>(trial.attempts.back().workers.size());
    cpus = std::max(cpus, trial.cpu_seconds / trial.seconds / std::max(1.0, workers));
    memory = std::max(memory, trial.peak_memory);
  }
  const Resources& asked = experiment.spec->resources;
  if (asked.cpus.number >= 2 && asked.cpus.number >= kFarMore * cpus) {
    hints.push_back("trials reserve " + format_number(asked.cpus.number) + " CPUs and the first " +
                    "used at most " + format_number(std::ceil(cpus * 10) / 10) +
                    "; lower resources.cpus to run more at once");
  }
  if (memory > 0 && asked.memory.number >= kFarMore * static_cast<double>(memory)) {
    hints.push_back("trials reserve " + format_size(std::llround(asked.memory.number)) +
                    " of memory and the first used at most " + format_size(memory) +
                    "; lower resources.memory to run more at once");
  }
}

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
  if (experiment.spec->runs_on_agents()) {
    hint_at_idle_agents(state, experiment, status.hints);
    hint_at_unused_resources(experiment, status.hints);
  }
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
  Summary summary{make_status(state, experiment)};
  for (const auto& blob : {experiment.submission.snapshot, experiment.submission.payload}) {
    if (blob) summary.shared_blobs.push_back(blob->key);
  }
  return summary;
}

}  // namespace tunemq::broker
