#include "broker/core/experiments/trials.hpp"

#include <algorithm>

#include "broker/core/experiments/attempts.hpp"
#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/queries/records.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::broker {
namespace {

/// The loss of a set that could be the best: all its runs have ended, and it is feasible.
std::optional<double> loss_if_eligible_for_best(const Experiment& experiment, std::int64_t set) {
  const std::int64_t repeats = experiment.spec->repeats;
  for (TrialNumber run = set * repeats; run < (set + 1) * repeats; ++run) {
    if (!experiment.has_trial(run) || !is_finished(experiment.trial(run).state)) return {};
  }
  const search::Observation seen = observe(experiment, set);
  if (seen.outcome != search::Outcome::completed || seen.violation > 0) return {};
  return seen.losses.front();
}

void update_best(State& state, LoadedExperiment& experiment, std::int64_t changed) {
  if (experiment.spec->is_batch()) return;
  const Objective& objective = experiment.spec->objectives.front();
  const std::optional<event::BestChanged>& best = experiment.best;
  // The best set's own mean can get worse, when a failed run of it is tried again.
  const bool rank_all = best && best->trial / experiment.spec->repeats == changed;
  std::optional<double> to_beat;
  if (best && !rank_all) to_beat = objective.loss(best->score);

  std::optional<std::int64_t> winner;
  const std::int64_t end = rank_all ? experiment.sets() : changed + 1;
  for (std::int64_t set = rank_all ? 0 : changed; set < end; ++set) {
    const std::optional<double> loss = loss_if_eligible_for_best(experiment, set);
    if (!loss || (to_beat && *to_beat <= *loss)) continue;
    to_beat = loss;
    winner = set;
  }
  if (!winner) return;
  record(state, experiment,
         event::BestChanged{best_run_of(experiment, *winner).number, objective.loss(*to_beat)});
}

void keep_best_checkpoints(State& state, LoadedExperiment& experiment) {
  const std::optional<std::int64_t> keep = experiment.spec->checkpoints.keep_best;
  const std::set<TrialNumber>& holders = experiment.finished_with_checkpoints;
  while (keep && std::ssize(holders) > *keep) {
    const TrialNumber worst = std::ranges::max(holders, {}, [&](TrialNumber number) {
      const Trial& trial = experiment.trial(number);
      const bool is_best = experiment.best && experiment.best->trial == number;
      return std::tuple(!is_best, trial.state, experiment.loss(trial), number);
    });
    record(state, experiment, event::CheckpointsReleased{worst, 0});
  }
}

void record_outcome(State& state, LoadedExperiment& experiment, TrialNumber number,
                    TrialState outcome, std::optional<std::string> reason, bool suspended) {
  const Trial& trial = experiment.trial(number);
  TrialRecord result = make_record(experiment, trial);
  result.state = outcome;
  if (const auto scored = scored_step(*experiment.spec, trial)) result.step = scored;
  result.reason = std::move(reason);
  if (outcome == TrialState::failed) result.error = trial.attempts.back().error;
  record(state, experiment, event::TrialFinished{number, std::move(result), suspended});
  if (suspended) return;
  update_best(state, experiment, number / experiment.spec->repeats);
  keep_best_checkpoints(state, experiment);
}

}  // namespace

TrialNumber create_set(State& state, LoadedExperiment& experiment, const Params& params,
                       std::optional<std::string> key) {
  const TrialNumber first = std::ssize(experiment.trials);
  for (TrialNumber number = first; number < first + experiment.spec->repeats; ++number) {
    const std::int64_t seed = search::trial_seed(*experiment.spec->seed, number);
    std::optional<std::int64_t> bracket = experiment.policy->next_bracket();
    if (bracket == search::kFullRun) bracket.reset();
    record(state, experiment,
           event::TrialCreated{number, params, seed, bracket, std::exchange(key, std::nullopt)});
  }
  return first;
}

void promote(State& state, LoadedExperiment& experiment, const search::Promotion& promotion) {
  event::TrialPromoted promoted{promotion.trial, promotion.budget, promotion.donor,
                                promotion.params};
  if (promotion.donor)
    promoted.scored =
        scored_step_up_to_checkpoint(*experiment.spec, experiment.trial(*promotion.donor));
  record(state, experiment, std::move(promoted));
}

void finish_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  TrialState outcome) {
  record_outcome(state, experiment, number, outcome, std::nullopt, false);
}

void cancel_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  const std::string& reason, bool suspended) {
  const Trial& trial = experiment.trial(number);
  if (trial.live && !takes_reports(trial)) {
    // Its final result, or the verdict on it, was committed first.
    end_attempt(state, experiment, number, {Ending::stopped});
    if (is_finished(trial.state)) return;
  }
  if (trial.live) {
    const bool unstarted = trial.live->queued && !trial.started();
    record(state, experiment,
           event::AttemptEnded{number, unstarted ? Ending::returned : Ending::stopped});
  }
  record_outcome(state, experiment, number, TrialState::cancelled, reason, suspended);
}

void release_old_checkpoints(State& state, LoadedExperiment& experiment, TrialNumber number) {
  const Trial& trial = experiment.trial(number);
  const std::int64_t keep = experiment.spec->checkpoints.keep_last;
  if (std::ssize(trial.checkpoints) <= keep) return;
  record(state, experiment,
         event::CheckpointsReleased{number, keep,
                                    scored_step_up_to_checkpoint(*experiment.spec, trial)});
}

void discard_progress(State& state, LoadedExperiment& experiment, TrialNumber number) {
  const Trial& trial = experiment.trial(number);
  if (!trial.checkpoints.empty()) record(state, experiment, event::CheckpointsReleased{number, 0});
  if (!trial.folders.empty()) record(state, experiment, event::FolderDiscarded{number});
}

}  // namespace tunemq::broker
