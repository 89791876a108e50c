#include "broker/core/decisions/analysis.hpp"

#include "broker/core/experiments/observations.hpp"
#include "broker/core/hints/hints.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kBestSetsAnalysed = 200;
constexpr std::int64_t kOtherSetsAnalysed = 3000;

std::set<std::int64_t> sets_to_analyse(const Experiment& experiment) {
  std::set<std::int64_t> sets;
  for (const auto& [losses, set] : experiment.ranking.entries()) {
    if (std::ssize(sets) == kBestSetsAnalysed) break;
    sets.insert(set);
  }
  const std::int64_t stride = 1 + (experiment.sets() / kOtherSetsAnalysed);
  for (std::int64_t set = 0; set < experiment.sets(); set += stride) sets.insert(set);
  for (const auto& [leader, runs] : experiment.confirming) {
    sets.insert(leader);
    for (const TrialNumber run : runs) sets.insert(experiment.trial(run).set);
  }
  return sets;
}

std::optional<Recommendation> recommendation(const Experiment& experiment,
                                             const std::optional<search::Estimate>& estimate) {
  if (!estimate) return std::nullopt;
  const double score = experiment.spec->objectives.front().loss(estimate->loss);
  // Of sets with exactly the same score, it names the one that is shown as the best, unless
  // confirming runs have had their say on that one.
  const bool is_best =
      estimate->error == 0 && experiment.best && experiment.best->score == score &&
      !experiment.confirming.contains(experiment.trial(experiment.best->trial).set);
  const Trial& trial =
      is_best ? experiment.trial(experiment.best->trial) : best_run_of(experiment, estimate->set);
  return Recommendation{experiment.params_of(trial), score, estimate->error, trial.number};
}

std::optional<Outlook> outlook(const Experiment& experiment, std::optional<bool> more_trials_pay) {
  const std::optional<std::int64_t> size = experiment.plan.space_size;
  const bool used_up = size && !experiment.submission.recount && experiment.sets() >= *size;
  if (!more_trials_pay || used_up) return std::nullopt;
  return Outlook{
      *more_trials_pay,
      *more_trials_pay
          ? "More trials are likely to find a better set."
          : "More trials in these ranges are unlikely to add 1% to what the search has gained."};
}

}  // namespace

bool has_results_to_analyse(const Experiment& experiment) {
  return !experiment.spec->is_batch() && experiment.count(TrialState::completed) > 0;
}

const Analysis* analysis_since(const State& state, LoadedExperiment& experiment,
                               std::int64_t results_seq) {
  const Analysis& latest = state.catalog.at(experiment.id).analysis;
  if (latest.results_seq >= results_seq || !has_results_to_analyse(experiment)) return &latest;
  experiment.wants_analysis |= experiment.analysing.value_or(0) < results_seq;
  return nullptr;
}

std::optional<AnalysisRequest> request_analysis(LoadedExperiment& experiment) {
  if (experiment.analysing || !std::exchange(experiment.wants_analysis, false)) return std::nullopt;
  experiment.analysing = experiment.results_seq;
  AnalysisRequest request{.experiment = experiment.id,
                          .results_seq = experiment.results_seq,
                          .spec = experiment.search_spec,
                          .sets = experiment.sets()};
  for (const std::int64_t set : sets_to_analyse(experiment))
    request.history.push_back(observe(experiment, set));
  return request;
}

AnalysisAnswer analyse(const AnalysisRequest& request) {
  return {request.experiment, request.results_seq,
          search::advise(*request.spec, request.history, request.sets)};
}

void on_analysis(State& state, const AnalysisAnswer& answer) {
  const auto found = state.loaded.find(answer.experiment);
  if (found == state.loaded.end() || found->second.analysing != answer.results_seq) return;
  LoadedExperiment& experiment = found->second;
  experiment.analysing.reset();
  const search::Advice& advice = answer.advice;
  state.catalog.at(experiment.id).analysis = {answer.results_seq,
                                              recommendation(experiment, advice.recommended),
                                              outlook(experiment, advice.more_trials_pay),
                                              hints_from_advice(experiment, advice),
                                              advice.leaders,
                                              advice.importances};
  if (is_finished(experiment.state)) state.outbox.summaries.insert(experiment.id);
}

}  // namespace tunemq::broker
