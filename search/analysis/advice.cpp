#include "search/analysis/advice.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "search/analysis/effects.hpp"
#include "search/analysis/estimates.hpp"
#include "search/analysis/importance.hpp"
#include "search/analysis/outlook.hpp"
#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kUsualLeaders = 3;
constexpr std::size_t kMaxLeaders = 8;
/// One set is better than another if it leads by this many standard errors.
constexpr double kClearLead = 2;
/// Fewer pairs of runs say too little about how their differences vary.
constexpr std::size_t kPairsToCompare = 4;
/// Where noise is only inferred, the recommended set comes from this share of the best scores.
constexpr double kShareToRecommend = 0.25;
/// With fewer sets, the best lies at some end by chance.
constexpr std::size_t kSetsForEdges = 6;

/// More leaders are likelier to include the best set, but each gets fewer runs to show it.
std::size_t leaders_wanted(std::int64_t confirming_runs) {
  if (confirming_runs == 0) return kUsualLeaders;
  const double balanced = std::sqrt(2 * static_cast<double>(confirming_runs));
  return std::min(static_cast<std::size_t>(balanced), kMaxLeaders);
}

bool clearly_leads(const Estimates& estimates, std::size_t first, std::size_t second) {
  const Estimate& ahead = estimates.losses[first];
  const Estimate& behind = estimates.losses[second];
  if (behind.loss - ahead.loss > kClearLead * std::hypot(ahead.error, behind.error)) return true;

  // Confirming runs share their seeds, so what a seed does to both cancels in their differences.
  const std::vector<double>& runs = estimates.sets[first].confirming_runs;
  std::vector<double> leads = estimates.sets[second].confirming_runs;
  leads.resize(std::min(runs.size(), leads.size()));
  if (leads.size() < kPairsToCompare) return false;
  std::transform(leads.begin(), leads.end(), runs.begin(), leads.begin(), std::minus{});
  const double lead = mean_of(leads);
  for (double& one : leads) one = std::pow(one - lead, 2);
  const auto freedom = static_cast<double>(leads.size() - 1);
  return lead > kClearLead * (1 + (1 / freedom)) * std::sqrt(mean_of(leads) / freedom);
}

/// Places in `estimates`, the best first. Under noise the best confirmed set comes first, unless
/// the search went on after it was confirmed, and found a set that clearly leads.
std::vector<std::size_t> ranking_of(const Estimates& estimates,
                                    const std::vector<Observation>& history) {
  if (estimates.noise <= NoiseSign::slight) return ascending_order(losses_of(estimates.sets));
  std::vector<double> losses(estimates.losses.size());
  std::ranges::transform(estimates.losses, losses.begin(), &Estimate::loss);
  std::vector<std::size_t> ranking = ascending_order(losses);
  if (!estimates.is_noise_measured) {
    // A poor score among good ones is less often bad luck than the brink of a divergence.
    std::vector<double> seen = losses_of(estimates.sets);
    std::ranges::sort(seen);
    const double good = quantile(seen, kShareToRecommend);
    std::ranges::stable_partition(
        ranking, [&](std::size_t place) { return estimates.sets[place].loss <= good; });
  }
  const auto confirmed = std::ranges::find_if(
      ranking, [&](std::size_t place) { return estimates.sets[place].is_confirmed(); });
  if (confirmed == ranking.end()) return ranking;

  const bool came_later = std::ranges::none_of(history, [&](const Observation& seen) {
    return seen.confirms && seen.number > estimates.sets[ranking.front()].number;
  });
  if (!came_later || !clearly_leads(estimates, ranking.front(), *confirmed)) {
    std::rotate(ranking.begin(), confirmed, confirmed + 1);
  }
  return ranking;
}

/// Whether the first of the ranking is level with its closest rival of equal standing.
bool first_two_tie(const Estimates& estimates, const std::vector<std::size_t>& ranking) {
  if (estimates.noise != NoiseSign::clear) return false;
  const auto rival = std::find_if(ranking.begin() + 1, ranking.end(), [&](std::size_t place) {
    return estimates.sets[place].is_confirmed() || !estimates.sets[ranking[0]].is_confirmed();
  });
  return rival != ranking.end() && !clearly_leads(estimates, ranking.front(), *rival);
}

/// A search may drift to an end of a parameter that does nothing. Its late and good results then
/// seem to owe something to that parameter.
void leave_out_idle_parameters(Advice& advice) {
  double rest = 1;
  for (const std::string& name : advice.idle_parameters) {
    std::erase_if(advice.edges, [&](const Edge& edge) { return edge.parameter == name; });
    if (const auto share = advice.importances.find(name); share != advice.importances.end())
      rest -= std::exchange(share->second, 0);
  }
  if (rest <= 0) return;
  for (auto& [name, share] : advice.importances) share /= rest;
}

/// The sets that the search chose, as opposed to runs that confirm one.
std::int64_t searched_sets(const std::vector<Observation>& history, std::int64_t sets) {
  return sets - std::ranges::count_if(history, [](const auto& seen) { return !!seen.confirms; });
}

}  // namespace

Advice advise(const Spec& spec, const std::vector<Observation>& history, std::int64_t sets) {
  Advice advice{.importances = importances(spec.params, history)};
  const Cube cube(spec.params);
  std::vector<ScoredSet> scored = scored_sets(cube, history);
  if (scored.empty()) return advice;

  // Under PBT a loss is the work of a whole schedule, and not of the trial's last parameters.
  const bool parameters_explain =
      !spec.early_stopping || spec.early_stopping->method != StoppingMethod::pbt;
  const Estimates estimates = estimate_losses(cube, std::move(scored), parameters_explain);
  const std::vector<std::size_t> ranking = ranking_of(estimates, history);
  advice.recommended = estimates.losses[ranking.front()];
  advice.leaders_tie = first_two_tie(estimates, ranking);
  advice.presumes_noise =
      !estimates.is_noise_measured &&
      estimates.sets[ranking.front()].loss > std::ranges::min(losses_of(estimates.sets));
  for (const std::size_t place : ranking) {
    const ScoredSet& set = estimates.sets[place];
    if (set.can_run_again && advice.leaders.size() < leaders_wanted(spec.confirm)) {
      advice.leaders.push_back(set.number);
    }
  }

  // What follows reads the first objective alone, and another may well pull the other way.
  if (spec.objectives.size() > 1 || !parameters_explain) return advice;
  if (estimates.model && estimates.sets.size() >= kSetsForEdges) {
    advice.edges =
        find_edges(cube, estimates.sets, *estimates.model, estimates.sets[ranking.front()].point);
    advice.idle_parameters = find_idle_parameters(cube, *estimates.model, history);
    leave_out_idle_parameters(advice);
  }
  advice.more_trials_pay =
      more_trials_pay(spec, cube, estimates.losses, searched_sets(history, sets));
  // A search that has settled at an edge may well gain more, once the range is wider.
  if (advice.more_trials_pay == false && !advice.edges.empty()) advice.more_trials_pay.reset();
  return advice;
}

}  // namespace tunemq::search
