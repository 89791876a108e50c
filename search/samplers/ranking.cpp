#include "search/samplers/ranking.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "search/analysis/pareto.hpp"
#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The results that have a loss at one step.
struct Heat {
  std::vector<std::size_t> members;
  std::vector<double> losses;
};

std::map<double, Heat> heats_by_step(const EvidenceList& results) {
  std::map<double, Heat> heats;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Evidence& result = *results[index];
    if (result.outcome == Outcome::failed) continue;
    const auto enter = [&](double step, double loss) {
      heats[step].members.push_back(index);
      heats[step].losses.push_back(loss);
    };
    for (const auto& [step, loss] : result.rungs) enter(step, loss);
    if (result.outcome == Outcome::completed) enter(kInfinity, result.losses.front());
  }
  return heats;
}

/// NSGA-II's crowding distance, negated so that the loneliest member of the front sorts first.
std::vector<double> crowding(const EvidenceList& front, std::size_t objectives) {
  std::vector<double> crowding(front.size());
  std::vector<double> losses(front.size());
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    std::ranges::transform(front, losses.begin(),
                           [&](const Evidence* member) { return member->losses[objective]; });
    const auto order = ascending_order(losses);
    const double width = losses[order.back()] - losses[order.front()];
    if (width == 0 || width == kInfinity) continue;
    crowding[order.front()] = crowding[order.back()] = -kInfinity;
    for (std::size_t place = 1; place + 1 < order.size(); ++place) {
      crowding[order[place]] -= (losses[order[place + 1]] - losses[order[place - 1]]) / width;
    }
  }
  return crowding;
}

/// Whole fronts of `results`, until there are at least `count` members or none is left.
EvidenceList leading_fronts(EvidenceList results, std::size_t objectives, std::size_t count) {
  std::vector<std::vector<double>> losses;
  for (const Evidence* result : results) losses.push_back(result->losses);
  EvidenceList ranked;
  while (ranked.size() < count && !results.empty()) {
    EvidenceList front;
    for (const std::size_t index : pareto_front(losses)) {
      front.push_back(std::exchange(results[index], nullptr));
      losses[index].clear();
    }
    for (const std::size_t index : ascending_order(crowding(front, objectives))) {
      ranked.push_back(front[index]);
    }
    std::erase(results, nullptr);
    std::erase(losses, std::vector<double>{});
  }
  return ranked;
}

}  // namespace

std::vector<std::vector<Standing>> standings_by_step(const EvidenceList& results) {
  std::vector<std::vector<Standing>> trails(results.size());
  for (const auto& [step, heat] : heats_by_step(results)) {
    std::vector<double> places;
    for (const std::size_t member : heat.members) {
      if (!trails[member].empty()) places.push_back(trails[member].back().place);
    }
    const auto ranks = fractional_ranks(heat.losses);
    // Without two distinct places there is nothing to trade, as after a rung where all tied.
    std::ranges::sort(places);
    if (places.empty() || (places.front() == places.back() && heat.members.size() > 1)) {
      places = ranks;
      std::ranges::sort(places);
    }
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      trails[heat.members[index]].push_back({step, quantile(places, ranks[index])});
    }
  }

  // Stopped before any rung: in the worse half, by the loss that they had.
  Heat unplaced;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]->outcome == Outcome::failed) trails[index].push_back({kInfinity, 1});
    if (!trails[index].empty()) continue;
    unplaced.members.push_back(index);
    unplaced.losses.push_back(results[index]->losses.front());
  }
  const auto ranks = fractional_ranks(unplaced.losses);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    trails[unplaced.members[index]].push_back({kInfinity, (1 + ranks[index]) / 2});
  }
  return trails;
}

std::vector<double> standings(const EvidenceList& results) {
  std::vector<double> places;
  places.reserve(results.size());
  for (const auto& trail : standings_by_step(results)) places.push_back(trail.back().place);
  return places;
}

EvidenceList best_of(const EvidenceList& results, std::size_t objectives, std::size_t count) {
  EvidenceList contenders;
  EvidenceList others;
  for (const Evidence* result : results) {
    const bool contends =
        objectives > 1 && result->outcome == Outcome::completed && result->is_feasible();
    (contends ? contenders : others).push_back(result);
  }
  EvidenceList ranked = leading_fronts(std::move(contenders), objectives, count);

  const auto standing = standings(others);
  const auto key = [&](std::size_t index) {
    return std::tuple(others[index]->outcome == Outcome::failed, others[index]->violation,
                      standing[index], index);
  };
  std::vector<std::size_t> order(others.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);
  for (const std::size_t index : order) ranked.push_back(others[index]);
  ranked.resize(std::min(count, ranked.size()));
  return ranked;
}

}  // namespace tunemq::search
