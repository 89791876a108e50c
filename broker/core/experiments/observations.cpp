#include "broker/core/experiments/observations.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tunemq::broker {
namespace {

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

/// The runs that give a set with this outcome its result. Stopped runs are comparable only at one
/// step, so of those it takes the ones that got furthest.
std::vector<std::reference_wrapper<const Trial>> runs_that_count(const Experiment& experiment,
                                                                 std::int64_t set,
                                                                 search::Outcome outcome) {
  std::vector<std::reference_wrapper<const Trial>> runs;
  std::optional<Step> furthest;
  for (const Trial& run : experiment.runs_of(set)) {
    if (outcome_of(experiment, run) != outcome) continue;
    runs.emplace_back(run);
    furthest = std::max(furthest, run.step());
  }
  if (outcome == search::Outcome::partial)
    std::erase_if(runs, [&](const Trial& run) { return run.step() != furthest; });
  return runs;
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
  const auto runs = experiment.runs_of(set);
  const Trial& first = runs.front();
  search::Observation seen{
      .number = set, .confirms = first.extras().confirms, .initial = first.initial};

  // The set takes whichever of its runs' outcomes comes first in the enum: pending if any is.
  seen.outcome = search::Outcome::abandoned;
  for (const Trial& run : runs) seen.outcome = std::min(seen.outcome, outcome_of(experiment, run));
  const Trial& typical = *std::ranges::find(
      runs, seen.outcome, [&](const Trial& run) { return outcome_of(experiment, run); });
  seen.params = experiment.params_of(typical);
  seen.proposed = typical.extras().proposal;
  seen.earlier_revision = typical.revision < experiment.revision();
  if (seen.outcome != search::Outcome::completed && seen.outcome != search::Outcome::partial) {
    return seen;
  }

  Metrics means;
  double count = 0;
  Seconds seconds{};
  for (const Trial& run : runs_that_count(experiment, set, seen.outcome)) {
    for (const auto& [name, value] : final_metrics(spec, run)) means[name] += value;
    if (run.state == TrialState::completed && run.score) seen.runs.push_back(experiment.loss(run));
    seconds += run.seconds;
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
  if (const std::optional<std::string>& cost = experiment.plan.cost) {
    // A result that was added from elsewhere took no time here.
    if (*cost == "seconds" && seconds > Seconds{})
      means.try_emplace(*cost, seconds.count() / count);
    if (means.contains(*cost) && std::isfinite(means[*cost])) seen.cost = means[*cost];
  }
  return seen;
}

std::optional<std::vector<double>> losses_if_ranked(const Experiment& experiment,
                                                    std::int64_t set) {
  const auto runs = experiment.runs_of(set);
  if (std::ssize(runs) != experiment.spec->repeats ||
      !std::ranges::all_of(runs, [](const Trial& run) { return is_finished(run.state); })) {
    return std::nullopt;
  }
  search::Observation seen = observe(experiment, set);
  if (seen.outcome != search::Outcome::completed || seen.violation > 0) return std::nullopt;
  return std::move(seen.losses);
}

const Trial& best_run_of(const Experiment& experiment, std::int64_t set) {
  const auto runs = experiment.runs_of(set);
  return *std::ranges::min_element(runs, {}, [&](const Trial& run) {
    return std::pair(run.state != TrialState::completed, experiment.loss(run));
  });
}

}  // namespace tunemq::broker
