#include "broker/core/decisions/attempts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "broker/core/decisions/measurements.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/decisions/verdicts.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/scheduling/bad_agents.hpp"
#include "schemas/base/limits.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::broker {
namespace {

/// How long an error that looks like a peer's death waits for the peer's own.
constexpr Seconds kPeerErrorWait{3};

/// A stop is taken back if the trial had finished before the stop reached it, but only if the trial
/// ran this long. For a shorter one that would be a race, and a seeded search would not repeat.
constexpr Seconds kMinRuntimeToTakeBackStop{1};

bool at_budget(const Trial& trial) {
  const std::optional<Step>& budget = trial.live->budget;
  return budget && trial.score && trial.step()->value >= budget->value * (1 - 1e-9);
}

/// When one worker dies, the others fail too, with errors like these.
bool blames_a_peer(const TrialError& error) {
  const auto signs = {"reset by peer", "closed by peer", "Broken pipe", "NCCL",
                      "Connection refused"};
  return std::ranges::any_of(
      signs, [&](const char* sign) { return error.message.find(sign) != std::string::npos; });
}

/// The worker's end that decides how the attempt ends. Nothing while others must be waited for.
std::optional<WorkerEnded> decisive_end(const Trial& trial, Seconds now) {
  const std::vector<WorkerEnded>& ends = trial.live->ends;
  const std::vector<Worker>& workers = trial.attempts.back().workers;
  if (ends.empty()) return std::nullopt;
  const bool all_ended = ends.size() == workers.size();
  // All workers of a preempted trial get their grace, since any of them may be saving.
  if (trial.live->preempted_by && !all_ended) return std::nullopt;

  const WorkerEnded* consequence = nullptr;
  for (const WorkerEnded& end : ends) {
    if (end.ending == Ending::interrupted || end.ending == Ending::returned) return end;
    if (end.ending != Ending::failed) continue;
    if (!end.error || !blames_a_peer(*end.error)) return end;
    if (consequence == nullptr) consequence = &end;
  }
  const std::optional<Ending> leader = workers.front().ending;
  if (leader == Ending::stopped || leader == Ending::paused) return WorkerEnded{*leader};
  if (consequence != nullptr) {
    const bool overdue = now - trial.live->first_end >= kPeerErrorWait;
    return all_ended || overdue ? std::optional(*consequence) : std::nullopt;
  }
  if (!all_ended) return std::nullopt;
  return std::ranges::max(ends, {}, [](const WorkerEnded& end) { return end.log_tail.size(); });
}

/// Whether a trial that was to be stopped never heard of it, and trained to its end.
bool finished_before_its_stop(const LiveAttempt& live, const WorkerEnded& end) {
  if (live.verdict != Verdict::stop || end.ending != Ending::exited) return false;
  if (live.deferred.empty()) return true;
  // A trial that is told to stop may still send a final result, and then counts as `exited`.
  return end.seconds >= kMinRuntimeToTakeBackStop &&
         std::ranges::none_of(live.deferred, &WorkerReported::done);
}

/// Whether no training follows this report, so that stopping the trial would save nothing.
bool ends_training(const Experiment& experiment, const WorkerReported& report) {
  // Some programs print one score, with no step, when they have finished.
  const bool one_score_each = experiment.spec->runs_on_agents() && !report.numbered &&
                              !experiment.has_curves && experiment.count(TrialState::completed) > 0;
  return report.done || report.last.value_or(false) || one_score_each;
}

/// What is wrong with the final metrics of a trial that ended well. One that was cut short need
/// only have the first objective.
std::optional<TrialError> score_error(const Spec& spec, const Metrics& metrics,
                                      const WorkerEnded& end, bool cut_short) {
  const std::span objectives(spec.objectives);
  std::optional<TrialError> error =
      check_scores(cut_short && !objectives.empty() ? objectives.first(1) : objectives, metrics,
                   end.seen_names, end.advice);
  if (error) error->log_tail = end.log_tail;
  return error;
}

void record_report(State& state, LoadedExperiment& experiment, event::TrialReported reported) {
  record(state, experiment, std::move(reported));
  withdraw_measurements(state, experiment);
}

void fail_attempt(State& state, LoadedExperiment& experiment, TrialNumber number,
                  TrialError error) {
  const Trial& trial = experiment.trial(number);
  const bool excused = is_excused(state, experiment, trial);
  record(state, experiment,
         event::AttemptEnded{number, Ending::failed, std::move(error),
                             excused ? std::optional(true) : std::nullopt});
  if (trial.own_errors > experiment.spec->retries || trial.lost_agents > kLostAgentRetries) {
    finish_trial(state, experiment, number, TrialState::failed);
  }
}

}  // namespace

bool takes_reports(const Trial& trial) {
  const LiveAttempt& live = *trial.live;
  return live.verdict == Verdict::proceed && !live.done && !live.pruned;
}

Result<> check_metric_count(const Trial& trial, const Metrics& reported) {
  if (trial.latest.size() + reported.size() < limits::kMapEntries) return {};
  return invalid(fmt::format("the trial has reported {} different metrics, which is too many",
                             trial.latest.size()));
}

void on_report(State& state, LoadedExperiment& experiment, TrialNumber number,
               const WorkerReported& report, std::optional<std::string> key) {
  const Trial& trial = experiment.trial(number);
  const std::optional<Step> rung = experiment.policy->run_until(number);
  record_report(state, experiment, {number, report, std::move(key)});
  if (!ends_training(experiment, report) && experiment.policy->run_until(number) != rung) {
    record(state, experiment, judge(experiment, trial));
  }
}

void end_attempt_if_decided(State& state, LoadedExperiment& experiment, TrialNumber number) {
  const Trial& trial = experiment.trial(number);
  std::optional<WorkerEnded> end = decisive_end(trial, state.now.unix_time);
  if (!end) return;
  if (finished_before_its_stop(*trial.live, *end)) {
    const std::vector<WorkerReported> deferred = trial.live->deferred;
    record(state, experiment, event::StopWithdrawn{number});
    for (const WorkerReported& report : deferred)
      record_report(state, experiment, {number, report});
  }
  end_attempt(state, experiment, number, *std::move(end));
}

void end_attempt(State& state, LoadedExperiment& experiment, TrialNumber number, WorkerEnded end) {
  const Trial& trial = experiment.trial(number);
  const LiveAttempt& live = *trial.live;
  if (live.pruned && !live.done) {
    std::string reason = live.pruned->empty() ? "it pruned itself" : *live.pruned;
    record(state, experiment, event::AttemptEnded{number, Ending::stopped});
    finish_trial(state, experiment, number, TrialState::pruned, std::move(reason));
    return;
  }
  // A committed result stands, whatever became of the processes afterwards.
  const bool pruned = live.verdict == Verdict::stop;
  const std::optional<std::string> stop_reason = live.stop_reason;
  if (pruned) end.ending = Ending::stopped;
  if (live.done) end.ending = Ending::exited;

  if (end.ending == Ending::failed) {
    fail_attempt(state, experiment, number, end.error.value_or(TrialError{}));
    return;
  }
  // An agent also stops a worker that is no longer assigned to it, as after a pause by the user.
  const bool unassigned = end.ending == Ending::stopped && !pruned && !at_budget(trial);
  if (unassigned || end.ending == Ending::interrupted || end.ending == Ending::returned) {
    interrupt_trial(state, experiment, number);
    return;
  }

  // A program that trains to `{budget}` and prints one score, with no step, means the budget's
  // step.
  if (live.pauses && live.scores == 1 && !live.numbered && !at_budget(trial)) {
    record(state, experiment, event::ReportMoved{number, *live.budget});
  }
  const bool paused = live.pauses && !live.done && at_budget(trial);
  const bool cut_short = pruned || paused;
  const Metrics measured =
      cut_short ? Metrics{} : measure_objectives(experiment, trial, state.now.unix_time);
  Metrics metrics = final_metrics(*experiment.spec, trial);
  metrics.insert(measured.begin(), measured.end());
  if (auto error = score_error(*experiment.spec, metrics, end, cut_short)) {
    fail_attempt(state, experiment, number, *std::move(error));
    return;
  }
  if (!measured.empty()) record(state, experiment, event::TrialMeasured{number, measured});
  record(state, experiment, event::AttemptEnded{number, paused ? Ending::paused : end.ending});
  if (paused) {
    record(state, experiment, event::TrialPaused{number});
  } else if (pruned) {
    finish_trial(state, experiment, number, TrialState::pruned, stop_reason);
  } else {
    finish_trial(state, experiment, number, TrialState::completed);
  }
}

void interrupt_trial(State& state, LoadedExperiment& experiment, TrialNumber number) {
  const Trial& trial = experiment.trial(number);
  const bool ran = trial.started() || trial.attempts.back().workers.empty();
  record(state, experiment,
         event::AttemptEnded{number, ran ? Ending::interrupted : Ending::returned});
}

}  // namespace tunemq::broker
