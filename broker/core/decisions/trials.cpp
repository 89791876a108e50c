#include "broker/core/decisions/trials.hpp"

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/experiments/curve.hpp"
#include "broker/core/experiments/observations.hpp"
#include "broker/core/queries/records.hpp"
#include "search/space/trial_seed.hpp"

namespace tunemq::broker {
namespace {

void update_best(State& state, LoadedExperiment& experiment, std::int64_t changed) {
  if (experiment.spec->is_batch()) return;
  const Objective& objective = experiment.spec->objectives.front();
  const std::optional<event::BestChanged>& best = experiment.best;
  std::int64_t winner = changed;
  // The best set's own mean can get worse, when a failed run of it is tried again.
  const bool was_best = best && experiment.trial(best->trial).set == changed;
  if (was_best && !experiment.ranking.entries().empty()) {
    winner = experiment.ranking.entries().begin()->second;
  }
  const auto losses = losses_if_ranked(experiment, winner);
  if (!losses || (best && !was_best && objective.loss(best->score) <= losses->front())) return;
  record(
      state, experiment,
      event::BestChanged{best_run_of(experiment, winner).number, objective.loss(losses->front())});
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
  if (outcome == TrialState::failed && trial.attempts.back().error)
    result.error = *trial.attempts.back().error;
  record(state, experiment, event::TrialFinished{number, std::move(result), suspended});
  if (suspended) return;
  update_best(state, experiment, trial.set);
  keep_best_checkpoints(state, experiment);
}

}  // namespace

TrialNumber create_set(State& state, LoadedExperiment& experiment, event::TrialCreated first) {
  const TrialNumber start = std::ssize(experiment.trials);
  const Spec& spec = *experiment.spec;
  // Methods that pause trials have a fixed number of places, which are all the search's own.
  const bool takes_place = !first.origin || !spec.early_stopping ||
                           search::only_stops_trials(spec.early_stopping->method);
  const TrialNumber end = start + (first.confirms ? 1 : spec.repeats);
  for (first.trial = start; first.trial < end; ++first.trial) {
    if (!first.confirms) first.seed = search::trial_seed(*spec.seed, first.trial);
    first.bracket = takes_place ? experiment.policy->next_bracket() : std::nullopt;
    if (first.bracket == search::kFullRun) first.bracket.reset();
    record(state, experiment, first);
    first.key.reset();
  }
  return start;
}

event::TrialCreated describe_set(const Experiment& experiment, Item set) {
  const Spec& spec = *experiment.spec;
  event::TrialCreated created{.params = std::move(set.params), .spelled = std::move(set.spelled)};
  if (spec.has_items()) return created;
  for (const auto& [name, value] : std::exchange(created.params, {})) {
    const bool declared = std::ranges::count(spec.params, name, &Parameter::name) > 0;
    if (!declared && !created.proposal) created.proposal.emplace();
    (declared ? created.params : *created.proposal).append(name, value);
  }
  return created;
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
                  TrialState outcome, std::optional<std::string> reason) {
  record_outcome(state, experiment, number, outcome, std::move(reason), false);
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
  if (!trial.extras().folders.empty()) record(state, experiment, event::FolderDiscarded{number});
}

}  // namespace tunemq::broker
