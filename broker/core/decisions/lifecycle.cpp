#include "broker/core/decisions/lifecycle.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/decisions/confirmation.hpp"
#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/rerun.hpp"
#include "broker/core/decisions/stop_rules.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/scheduling/bad_agents.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

std::string why_no_more_trials(const LoadedExperiment& experiment) {
  const std::string trials = counted(std::ssize(experiment.trials), "trial");
  const std::optional<std::int64_t> size = experiment.plan.space_size;
  if (experiment.closed) return fmt::format("it was closed after {}", trials);
  const TrialLimit& asked = experiment.spec->trials;
  const bool whole_grid = experiment.plan.method == SearchMethod::grid && !asked.count;
  const bool used_up = experiment.sampling.exhausted || experiment.space_end == experiment.sets() ||
                       (size && experiment.sets() >= *size && !experiment.submission.recount &&
                        experiment.asked.empty());
  if (!whole_grid && used_up) {
    return fmt::format("the space is used up: it has {}",
                       counted(experiment.sets(), "parameter set"));
  }
  if (experiment.set_limit() != experiment.plan.sets)
    return fmt::format("its budget is spent, on {}", trials);
  return fmt::format("it ran its {}", trials);
}

/// Learns the steps that early stopping left at `auto`, from the longest of the recent trials that
/// have completed.
void plan_steps_if_known(State& state, LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  if (experiment.steps || !search::wants_step_plan(spec)) return;
  const EarlyStopping& rules = *spec.early_stopping;
  std::optional<Step> first = rules.min_step;
  std::optional<Step> last = rules.max_step;
  if (!first || !last) {
    if (experiment.count(TrialState::completed) == 0) return;
    const auto length = [](const Trial& trial) {
      const bool counts = trial.state == TrialState::completed && !trial.ran_elsewhere;
      return counts ? trial.step() : std::nullopt;
    };
    constexpr std::int64_t kRecentTrials = 10'000;
    const std::deque<Trial>& trials = experiment.trials;
    const Trial& longest = *std::ranges::max_element(
        trials.end() - std::min(kRecentTrials, std::ssize(trials)), trials.end(), {}, length);
    if (!length(longest)) return;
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
  while (!experiment.paused.empty() && *experiment.paused.begin() < experiment.first_of_policy) {
    finish_trial(state, experiment, *experiment.paused.begin(), TrialState::pruned,
                 "early stopping was changed while it was paused");
  }
  while (experiment.count(TrialState::paused) > 0) {
    const search::PauseDecisions decisions =
        experiment.policy->decide_paused(sets_left(experiment) == 0);
    if (decisions.empty()) return;
    for (const search::Promotion& one : decisions.promote) promote(state, experiment, one);
    for (const TrialNumber one : decisions.prune) {
      finish_trial(state, experiment, one, TrialState::pruned, "it was not promoted from its rung");
    }
  }
}

std::int64_t count_unfinished(const Experiment& experiment) {
  return std::ssize(experiment.trials) - experiment.finished();
}

/// Suspends up to `most` unfinished trials: all that run, and then the others from the oldest on.
void suspend_trials(State& state, LoadedExperiment& experiment, const std::string& reason,
                    std::int64_t most) {
  for (const std::set<TrialNumber>* trials :
       {&experiment.running, &experiment.paused, &experiment.waiting}) {
    while (!trials->empty() && (most-- > 0 || trials == &experiment.running)) {
      cancel_trial(state, experiment, *trials->begin(), reason, true);
    }
  }
}

/// The sets that the search has room for, whether or not it goes on.
std::optional<std::int64_t> room_for_sets(const Experiment& experiment) {
  std::optional<std::int64_t> left = experiment.set_limit();
  if (left) *left = std::max<std::int64_t>(0, *left - experiment.searched_sets());
  if (!experiment.space_end) return left;
  const std::int64_t in_space =
      std::max<std::int64_t>(0, *experiment.space_end - experiment.sets());
  return std::min(in_space, left.value_or(in_space));
}

/// How the search ends, if that is due.
std::optional<event::ExperimentFinished> end_of_search(const LoadedExperiment& experiment,
                                                       Seconds now) {
  const bool all_ended = count_unfinished(experiment) == 0 && experiment.owed_a_turn.empty();
  if (experiment.search_end) {
    if (!all_ended) return std::nullopt;
    // A batch that was cancelled is still not whole once the jobs that were added have run.
    if (experiment.spec->is_batch() && !experiment.closed &&
        (experiment.suspended > 0 || room_for_sets(experiment) != 0))
      return event::ExperimentFinished{ExperimentState::cancelled, *experiment.search_end};
    return ordinary_end(experiment, *experiment.search_end);
  }
  if (auto end = triggered_stop_rule(experiment, now, false)) return end;
  if (!all_ended || sets_left(experiment) != 0) return std::nullopt;
  return ordinary_end(experiment, why_no_more_trials(experiment));
}

}  // namespace

std::optional<std::int64_t> sets_left(const LoadedExperiment& experiment) {
  if (experiment.closed || experiment.search_end || experiment.sampling.exhausted) return 0;
  return room_for_sets(experiment);
}

bool may_start_trials(const State& state, const Experiment& experiment) {
  return experiment.state == ExperimentState::running && !experiment.is_busy() &&
         !experiment.awaits_inputs() && !state.health.full;
}

void advance_experiment(State& state, LoadedExperiment& experiment) {
  if (is_finished(experiment.state) || experiment.is_busy()) return;
  if (auto failure = resolve_inputs(state, experiment)) {
    finish_experiment(state, experiment, {ExperimentState::failed, *std::move(failure)});
    return;
  }
  const Quantity& workers = experiment.spec->workers;
  if (workers.number > 1 || !workers.parameter.empty()) {
    for (const TrialNumber number : std::set(experiment.running)) {
      end_attempt_if_decided(state, experiment, number);
    }
  }
  plan_steps_if_known(state, experiment);
  decide_paused_trials(state, experiment);
  review_agents(state, experiment);

  std::optional<event::ExperimentFinished> end = end_of_search(experiment, state.now.unix_time);
  if (!end) return;
  if (end->state == ExperimentState::completed && wants_confirmation(experiment)) {
    if (!experiment.search_end) record(state, experiment, event::SearchEnded{end->reason});
    suspend_trials(state, experiment, "the search ended: " + end->reason,
                   count_unfinished(experiment));
    if (confirm_leaders(state, experiment)) return;
  }
  finish_experiment(state, experiment, *std::move(end));
}

bool continue_long_work(State& state, LoadedExperiment& experiment) {
  if (experiment.ending) {
    finish_experiment(state, experiment, *experiment.ending);
  } else if (experiment.rerun) {
    continue_rerun(state, experiment, *experiment.rerun);
  } else if (!is_finished(experiment.state)) {
    const std::set<TrialNumber>& owed = experiment.owed_a_turn;
    for (std::int64_t left = state.settings.slice; left > 0 && !owed.empty(); --left) {
      record(state, experiment, event::TrialReopened{*owed.begin()});
    }
    return !owed.empty();
  }
  return experiment.is_busy();
}

void finish_experiment(State& state, LoadedExperiment& experiment, event::ExperimentFinished end) {
  suspend_trials(state, experiment, "the experiment ended: " + end.reason, state.settings.slice);
  experiment.sampling = {};
  experiment.asks.clear();
  if (count_unfinished(experiment) > 0) {
    if (!experiment.ending) record(state, experiment, event::ExperimentEnding{std::move(end)});
    return;
  }
  state.outbox.log_lines.push_back(
      fmt::format("experiment {} ended: {}", experiment.name, end.reason));
  record(state, experiment, std::move(end));
}

bool has_work(const LoadedExperiment& experiment, Seconds now) {
  if (wants_confirmation(experiment)) return true;
  if (triggered_stop_rule(experiment, now, false)) return false;
  return room_for_sets(experiment) != 0 || experiment.suspended > 0;
}

}  // namespace tunemq::broker
