#include "broker/core/experiments/lifecycle.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/experiments/attempts.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/queries/error_groups.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// Short, because one of the first trials may be a sound one that runs for hours.
constexpr Seconds kFirstFailuresWait{2};

bool nothing_succeeded(const Experiment& experiment) {
  return experiment.count(TrialState::completed) + experiment.count(TrialState::pruned) +
             experiment.count(TrialState::paused) ==
         0;
}

bool watches_first_failures(const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  return !spec.is_batch() && !spec.stop.failures && spec.runs_on_agents() &&
         experiment.count(TrialState::failed) > 0 && nothing_succeeded(experiment);
}

bool first_trials_failed_alike(const Experiment& experiment) {
  if (!watches_first_failures(experiment)) return false;
  if (experiment.count(TrialState::failed) < kAlikeFailuresToStop) return false;
  std::set<std::string> causes;
  for (TrialNumber number = 0; number < kAlikeFailuresToStop; ++number) {
    const TrialError* error = experiment.trial(number).error();
    if (error == nullptr) return false;
    causes.insert(error_signature(*error));
  }
  return causes.size() == 1;
}

/// Ends for a reason other than failures. It still fails if a job did, or if no trial completed.
event::ExperimentFinished ordinary_end(const Experiment& experiment, const std::string& reason) {
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (experiment.spec->is_batch() && failed > 0) {
    return {ExperimentState::failed,
            fmt::format("{} of {} failed", failed, counted(std::ssize(experiment.trials), "job"))};
  }
  if (experiment.count(TrialState::completed) == 0) {
    return {ExperimentState::failed, fmt::format("{}, and no trial completed", reason)};
  }
  return {ExperimentState::completed, reason};
}

std::string why_no_more_trials(const LoadedExperiment& experiment) {
  const std::string trials = counted(std::ssize(experiment.trials), "trial");
  const std::optional<std::int64_t> size = experiment.plan.space_size;
  if (experiment.closed) return fmt::format("it was closed after {}", trials);
  const TrialLimit& asked = experiment.spec->trials;
  const bool whole_grid = experiment.plan.method == SearchMethod::grid && !asked.count;
  if (!whole_grid && (experiment.sampling.exhausted || (size && experiment.sets() >= *size))) {
    return fmt::format("the space is used up: it has {}",
                       counted(experiment.sets(), "parameter set"));
  }
  if (experiment.set_limit() != experiment.plan.sets)
    return fmt::format("its budget is spent, on {}", trials);
  return fmt::format("it ran its {}", trials);
}

/// Learns the steps that early stopping left at `auto`, from the longest trial completed so far.
void plan_steps_if_known(State& state, LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  if (experiment.steps || !search::wants_step_plan(spec)) return;
  const EarlyStopping& rules = *spec.early_stopping;
  std::optional<Step> first = rules.min_step;
  std::optional<Step> last = rules.max_step;
  if (!first || !last) {
    if (experiment.count(TrialState::completed) == 0) return;
    const Trial& longest = *std::ranges::max_element(experiment.trials, {}, [](const Trial& trial) {
      return trial.state == TrialState::completed ? trial.step() : std::nullopt;
    });
    const auto positive = std::ranges::find_if(
        longest.reports, [](const Report& report) { return report.step > Step{}; });
    if (positive == longest.reports.end() || *longest.step() <= Step{}) return;
    first = positive->step;
    last = longest.step();
  }
  const std::int64_t slots = spec.concurrency.value_or(count_slots(state, experiment));
  if (slots == 0 && rules.budget) return;
  record(state, experiment,
         event::StepsPlanned{
             search::plan_steps(rules, *first, *last, std::max<std::int64_t>(1, slots))});
}

void decide_paused_trials(State& state, LoadedExperiment& experiment) {
  while (experiment.count(TrialState::paused) > 0) {
    const search::PauseDecisions decisions =
        experiment.policy->decide_paused(sets_left(experiment) == 0);
    if (decisions.empty()) return;
    for (const search::Promotion& one : decisions.promote) promote(state, experiment, one);
    for (const TrialNumber one : decisions.prune) {
      finish_trial(state, experiment, one, TrialState::pruned);
    }
  }
}

}  // namespace

std::optional<std::int64_t> sets_left(const LoadedExperiment& experiment) {
  if (experiment.closed || experiment.sampling.exhausted) return 0;
  const std::optional<std::int64_t> limit = experiment.set_limit();
  if (!limit) return std::nullopt;
  return std::max<std::int64_t>(0, *limit - experiment.sets());
}

bool awaits_first_failures(const Experiment& experiment, Seconds now) {
  return watches_first_failures(experiment) &&
         std::ssize(experiment.trials) >= kAlikeFailuresToStop && !experiment.running.empty() &&
         *experiment.running.begin() < kAlikeFailuresToStop &&
         std::chrono::abs(now - experiment.last_failure) < kFirstFailuresWait;
}

std::optional<std::string> triggered_failure_rule(const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  const std::int64_t failed = experiment.count(TrialState::failed);
  if (spec.fail_fast && failed > 0) return "a trial failed, and fail_fast is set";
  if (spec.stop.failures && failed >= std::max<std::int64_t>(1, *spec.stop.failures)) {
    return fmt::format("{} failed, which is the limit in stop.failures", counted(failed, "trial"));
  }
  if (first_trials_failed_alike(experiment)) return "every trial so far failed the same way";
  return std::nullopt;
}

std::optional<event::ExperimentFinished> triggered_stop_rule(const Experiment& experiment,
                                                             Seconds now, bool ignore_failures) {
  if (const auto reason = ignore_failures ? std::nullopt : triggered_failure_rule(experiment)) {
    return event::ExperimentFinished{ExperimentState::failed, *reason};
  }
  const StopRules& stop = experiment.spec->stop;
  if (stop.time && experiment.seconds_at(now) >= *stop.time) {
    return ordinary_end(experiment,
                        fmt::format("its time of {} is spent", format_duration(*stop.time)));
  }
  if (!experiment.best) return std::nullopt;
  const Objective& objective = experiment.spec->objectives.front();
  if (stop.target && objective.loss(experiment.best->score) <= objective.loss(*stop.target)) {
    return ordinary_end(experiment,
                        fmt::format("it reached its target of {}", format_number(*stop.target)));
  }
  const std::int64_t since_best =
      (experiment.results() - experiment.results_at_best) / experiment.spec->repeats;
  if (stop.plateau && since_best >= *stop.plateau) {
    return ordinary_end(
        experiment, fmt::format("{} in a row brought no gain", counted(*stop.plateau, "trial")));
  }
  return std::nullopt;
}

void advance_experiment(State& state, LoadedExperiment& experiment) {
  if (is_finished(experiment.state)) return;
  const Quantity& workers = experiment.spec->workers;
  if (workers.number > 1 || !workers.parameter.empty()) {
    for (const TrialNumber number : std::set(experiment.running)) {
      end_attempt_if_decided(state, experiment, number);
    }
  }
  plan_steps_if_known(state, experiment);
  decide_paused_trials(state, experiment);

  if (auto end = triggered_stop_rule(experiment, state.now.unix_time, false)) {
    finish_experiment(state, experiment, *std::move(end));
  } else if (sets_left(experiment) == 0 && experiment.finished() == std::ssize(experiment.trials)) {
    finish_experiment(state, experiment, ordinary_end(experiment, why_no_more_trials(experiment)));
  }
}

void finish_experiment(State& state, LoadedExperiment& experiment, event::ExperimentFinished end) {
  const std::string reason = fmt::format("the experiment ended: {}", end.reason);
  for (const Trial& trial : experiment.trials) {
    if (!is_finished(trial.state)) cancel_trial(state, experiment, trial.number, reason, true);
  }
  state.outbox.log_lines.push_back(
      fmt::format("experiment {} ended: {}", experiment.name, end.reason));
  record(state, experiment, std::move(end));
  experiment.sampling = {};
  experiment.asks.clear();
}

void resume(State& state, LoadedExperiment& experiment) {
  if (experiment.state == ExperimentState::running) return;
  record(state, experiment, event::ExperimentResumed{});
  for (const Trial& trial : experiment.trials) {
    if (trial.suspended_from) record(state, experiment, event::TrialReopened{trial.number});
  }
}

bool has_work(const LoadedExperiment& experiment, Seconds now) {
  if (triggered_stop_rule(experiment, now, false)) return false;
  const std::optional<std::int64_t> limit = experiment.set_limit();
  return !limit || experiment.sets() < *limit ||
         std::ranges::any_of(
             experiment.trials,
             [](const Trial& trial) { return trial.suspended_from.has_value(); });
}

}  // namespace tunemq::broker
