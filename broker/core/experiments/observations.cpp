#include "broker/core/experiments/observations.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tunemq::broker {
namespace {

std::span<const Trial> runs_of(const Experiment& experiment, std::int64_t set) {
  const auto repeats = static_cast<std::size_t>(experiment.spec->repeats);
  return std::span(experiment.trials).subspan(static_cast<std::size_t>(set) * repeats, repeats);
}

search::Outcome outcome_of(const Experiment& experiment, const Trial& trial) {
  switch (trial.state) {
    case TrialState::waiting:
    case TrialState::running:
      return search::Outcome::pending;
    case TrialState::paused:
    case TrialState::pruned:
      return std::isfinite(experiment.loss(trial)) ? search::Outcome::partial
                                                   : search::Outcome::failed;
    case TrialState::completed:
      return search::Outcome::completed;
    case TrialState::failed:
      return search::Outcome::failed;
    case TrialState::cancelled:
      break;
  }
  return search::Outcome::abandoned;
}

}  // namespace

double violation(const Spec& spec, const Metrics& metrics) {
  double total = 0;
  for (const auto& [name, bound] : spec.constraints) {
    const auto found = metrics.find(name);
    if (found == metrics.end() || !std::isfinite(found->second)) {
      total += 1;
      continue;
    }
    const double value = found->second;
    const double nearest =
        std::min(std::max(value, bound.min.value_or(value)), bound.max.value_or(value));
    total += std::abs(value - nearest) / (nearest == 0 ? 1 : std::abs(nearest));
  }
  return total;
}

Metrics final_metrics(const Spec& spec, const Trial& trial) {
  Metrics metrics = trial.latest;
  if (spec.score == ScoreRule::best && trial.score) {
    for (const auto& [name, value] : trial.reports[trial.scored_report].metrics) {
      metrics[name] = value;
    }
    metrics[spec.objectives.front().metric] = *trial.score;
  }
  return metrics;
}

search::Observation observe(const Experiment& experiment, std::int64_t set) {
  const Spec& spec = *experiment.spec;
  const std::span<const Trial> runs = runs_of(experiment, set);
  search::Observation seen{.number = set, .params = runs.front().params};

  // The set takes whichever of its runs' outcomes comes first in the enum: pending if any is.
  seen.outcome = search::Outcome::abandoned;
  for (const Trial& run : runs) seen.outcome = std::min(seen.outcome, outcome_of(experiment, run));
  if (seen.outcome != search::Outcome::completed && seen.outcome != search::Outcome::partial) {
    return seen;
  }

  Metrics means;
  double count = 0;
  for (const Trial& run : runs) {
    if (outcome_of(experiment, run) != seen.outcome) continue;
    for (const auto& [name, value] : final_metrics(spec, run)) means[name] += value;
    seen.step = std::max(seen.step, run.step().value_or(Step{}).value);
    if (++count == 1) seen.rungs = experiment.policy->rungs(run.number);
  }
  for (auto& [name, sum] : means) sum /= count;
  for (const Objective& objective : spec.objectives) {
    const auto mean = means.find(objective.metric);
    const bool known = mean != means.end() && std::isfinite(mean->second);
    seen.losses.push_back(known ? objective.loss(mean->second) : HUGE_VAL);
  }
  seen.violation = violation(spec, means);
  return seen;
}

const Trial& best_run_of(const Experiment& experiment, std::int64_t set) {
  return *std::ranges::min_element(runs_of(experiment, set), {}, [&](const Trial& run) {
    return std::pair(run.state != TrialState::completed, experiment.loss(run));
  });
}

}  // namespace tunemq::broker
