#include "broker/core/queries/status.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/analysis.hpp"
#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/hints/hints.hpp"
#include "broker/core/queries/records.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/waiting.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kRunningListed = 64;
/// The list of running trials also ends once their values have this size.
constexpr std::size_t kRunningBytes = std::size_t{256} << 10U;
constexpr std::int64_t kRevisionsListed = 100;

bool is_queued(const Trial& trial) { return trial.live && trial.live->queued && !trial.started(); }

/// Whether trials run, or there is someone to start them. After Ctrl-C there is neither.
bool is_making_progress(const State& state, const Experiment& experiment) {
  if (!experiment.running.empty()) return true;
  if (!may_start_trials(state, experiment)) return false;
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

TrialState shown_state(const Trial& trial) {
  return is_queued(trial) ? TrialState::waiting : trial.state;
}

TrialRecord live_record(const State& state, const LoadedExperiment& experiment,
                        const Trial& trial) {
  TrialRecord record = make_record(experiment, trial);
  record.state = shown_state(trial);
  if (record.state == TrialState::waiting) record.reason = why_waiting(state, experiment, &trial);
  if (record.state == TrialState::paused) record.reason = "it waits for its rivals' results";
  if (record.state == TrialState::running) {
    if (const auto& by = trial.live->preempted_by)
      record.reason = fmt::format("it is making room for '{}'", *by);
    record.seconds += std::max(Seconds{}, state.now.unix_time - trial.attempts.back().started);
  }
  return record;
}

ExperimentStatus make_status(const State& state, const LoadedExperiment& experiment) {
  ExperimentStatus status{
      .name = experiment.name,
      .id = experiment.id,
      .state = experiment.state,
      .reason = experiment.reason,
      .search = std::string(name_of(experiment.plan.method)),
      .best = best_record(experiment),
      .created = experiment.created,
      .seconds = experiment.seconds_at(state.now.unix_time),
      .seq = experiment.seq,
      .owner = experiment.owner,
      .size = experiment.event_bytes + experiment.file_bytes,
      .revision = experiment.revision(),
      .revisions = {experiment.revisions.end() - std::min(kRevisionsListed, experiment.revision()),
                    experiment.revisions.end()},
      .trial_seconds = to_microseconds(experiment.trial_seconds),
      .after = experiment.spec->after,
      .files_pruned = experiment.files_pruned_below > 0};
  if (is_finished(experiment.state)) status.ended = experiment.ended;
  if (experiment.spec->is_batch()) status.run_times = experiment.run_times;
  if (const auto left = sets_left(experiment)) {
    const Spec& spec = *experiment.spec;
    const bool confirms = !is_finished(experiment.state) && spec.confirm > 0;
    const std::int64_t to_confirm =
        *left > 0 ? spec.confirm
                  : std::max<std::int64_t>(0, spec.confirm - experiment.confirmations);
    status.trials =
        std::ssize(experiment.trials) + (*left * spec.repeats) + (confirms ? to_confirm : 0);
  }
  for (const std::string_view name : enum_names(TrialState{})) {
    status.counts.emplace(name, experiment.count(*enum_named<TrialState>(name)));
  }
  std::size_t bytes = 0;
  for (const TrialNumber number : experiment.running) {
    const Trial& trial = experiment.trial(number);
    if (is_queued(trial)) {
      --status.counts[std::string(name_of(TrialState::running))];
      ++status.counts[std::string(name_of(TrialState::waiting))];
    } else if (status.running.size() < kRunningListed && bytes < kRunningBytes) {
      bytes += encode(status.running.emplace_back(live_record(state, experiment, trial))).size();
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

ExperimentStatus status_of(const State& state, const ExperimentId& id, bool analysed) {
  const Summary& summary = state.catalog.at(id);
  const auto loaded = state.loaded.find(id);
  const bool in_memory = loaded != state.loaded.end();
  ExperimentStatus status = in_memory ? make_status(state, loaded->second) : summary.status;
  if (summary.damage) {
    status.state = ExperimentState::failed;
    status.reason = "it is set aside: " + *summary.damage;
  }

  const auto changed = changed_input(
      state, in_memory ? loaded->second.inputs.value_or(std::vector<Input>()) : summary.inputs);
  if (changed) {
    status.hints.insert(status.hints.begin(),
                        fmt::format("its results are out of date, since its input '{}' has changed "
                                    "or is out of date itself; submit the chain again",
                                    *changed));
  }
  const Analysis& analysis = summary.analysis;
  const std::int64_t results_seq = in_memory ? loaded->second.results_seq : summary.results_seq;
  if (analysed || analysis.results_seq == results_seq || !is_finished(status.state)) {
    status.recommended = analysis.recommended;
    status.outlook = analysis.outlook;
  }
  if (analysed || (is_finished(status.state) && analysis.results_seq == results_seq)) {
    status.hints.insert(status.hints.end(), analysis.hints.begin(), analysis.hints.end());
  }
  status.hints.insert(status.hints.end(), state.health.warnings.begin(),
                      state.health.warnings.end());
  return status;
}

Summary make_summary(const State& state, const LoadedExperiment& experiment) {
  Summary summary{.status = make_status(state, experiment),
                  .creation_key = experiment.creation_key,
                  .format = event::kJournalFormat,
                  .results_seq = has_results_to_analyse(experiment) ? experiment.results_seq : 0,
                  .analysis = state.catalog.at(experiment.id).analysis,
                  .file_bytes = experiment.file_bytes,
                  .inputs = experiment.inputs.value_or(std::vector<Input>()),
                  .output = output_of(experiment),
                  .submission_seq = experiment.submission_seq,
                  .asked = experiment.asked_domains()};
  for (std::int64_t revision = 1; revision <= experiment.revision(); ++revision) {
    const event::Submission& code = experiment.source_of(revision).submission;
    for (const auto& blob : {code.snapshot, code.payload}) {
      if (blob) summary.shared_blobs.push_back(blob->key);
    }
  }
  if (const auto& items = experiment.submission.items)
    summary.shared_blobs.push_back(items->blob.key);
  return summary;
}

}  // namespace tunemq::broker
