/// Hints that early stopping has no effect, or works on steps that do not fit it.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/hints/hints.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// How many results must agree before a hint is given, unless the experiment has ended with fewer.
constexpr std::int64_t kResultsToJudgeSteps = 3;
/// Trials may well end at a fraction of `max_step`. Below this one, it counts something else.
constexpr double kFarBelowMaxStep = 1.0 / 8;

using Hint = std::optional<std::string>;

/// Whether an agent's notice has said already, and more exactly, why no trial is stopped.
bool reader_named_the_cause(const HintEvidence& evidence) {
  return std::ranges::any_of(evidence.notices, [](const HintEvidence::NoticeOfTrial& seen) {
    return seen.notice.kind == "only_last_frame" || seen.notice.kind == "read_too_late";
  });
}

/// What a single trial can show.
Hint odd_step_hint(const Experiment& experiment) {
  const HintEvidence& evidence = experiment.evidence;
  const std::string& objective = experiment.spec->objectives.front().metric;

  if (const auto& past = evidence.past_max_step) {
    return fmt::format(
        "trial {} reported {} at step {}, but early_stopping.max_step is {}; give max_step and "
        "min_step in the steps that the program counts",
        past->trial, objective, format_number(past->step.value),
        format_number(experiment.spec->early_stopping->max_step->value));
  }
  const auto measured = experiment.measured.find(objective);
  if (measured != experiment.measured.end() && !measured->second.empty()) {
    return fmt::format(
        "{} is measured when a trial ends, so early stopping has no score to judge; remove "
        "early_stopping, or put an objective first that trials report",
        objective);
  }
  return std::nullopt;
}

/// What shows only once several trials have run, and one of them to its end.
Hint no_effect_hint(const Experiment& experiment) {
  const HintEvidence& evidence = experiment.evidence;
  const std::int64_t results =
      experiment.count(TrialState::completed) + experiment.count(TrialState::pruned);
  const std::int64_t enough = is_finished(experiment.state) ? 2 : kResultsToJudgeSteps;
  if (!evidence.first_completion || evidence.scores_whole_budgets || results < enough)
    return std::nullopt;

  const EarlyStopping& rules = *experiment.spec->early_stopping;
  const std::string& objective = experiment.spec->objectives.front().metric;
  const std::string first_end =
      fmt::format("trial {} ended at step {}", evidence.first_completion->trial,
                  format_number(evidence.first_completion->step.value));
  if (search::only_stops_trials(rules.method) && !experiment.has_curves) {
    return fmt::format(
        "early stopping has no effect, since each trial reports {} only once; report it at every "
        "epoch or step",
        objective);
  }
  if (!rules.steps.empty() && evidence.furthest_step <= rules.steps.front()) {
    return fmt::format("early stopping has no effect, since the first of its `steps` is {} and {}",
                       format_number(rules.steps.front().value), first_end);
  }
  if (rules.steps.empty() && rules.min_step && evidence.furthest_step <= *rules.min_step &&
      experiment.has_curves) {
    return fmt::format(
        "early stopping has no effect, since its first rung is at step {} and {}; set `min_step: "
        "auto` under early_stopping",
        format_number(rules.min_step->value), first_end);
  }
  // Under Hyperband, one score with no step stands for the whole budget.
  const bool counts_steps = search::only_stops_trials(rules.method) || experiment.has_curves;
  if (rules.max_step && counts_steps &&
      evidence.furthest_step.value <= kFarBelowMaxStep * rules.max_step->value) {
    return fmt::format(
        "{}, far below early_stopping.max_step of {}; give max_step in the steps that the program "
        "counts",
        first_end, format_number(rules.max_step->value));
  }
  if (evidence.late_stops >= enough - 1 && experiment.count(TrialState::pruned) == 0) {
    return fmt::format(
        "early stopping has no effect, since trials end before they can be stopped; have the "
        "program flush its output after each {}",
        objective);
  }
  return std::nullopt;
}

}  // namespace

void hint_at_early_stopping(const Experiment& experiment, Hints& hints) {
  const std::optional<EarlyStopping>& rules = experiment.spec->early_stopping;
  if (!rules) return;
  // Steps on the wrong scale explain why nothing is stopped, so one hint is enough.
  Hint steps = odd_step_hint(experiment);
  if (!steps && !reader_named_the_cause(experiment.evidence)) steps = no_effect_hint(experiment);
  if (steps) hints.push_back(*std::move(steps));

  const std::optional<TrialNumber> unsaved = experiment.evidence.paused_with_nothing_saved;
  if (rules->method == StoppingMethod::pbt && unsaved) {
    hints.push_back(fmt::format(
        "pbt copies checkpoints between trials, but trial {} saved none, so it trains from the "
        "start in each generation; report a checkpoint and resume from {{checkpoint}}, or use asha",
        *unsaved));
  }
}

}  // namespace tunemq::broker
