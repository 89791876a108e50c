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
struct RungLosses {
  std::vector<std::size_t> members;
  std::vector<double> losses;
};

std::map<double, RungLosses> losses_by_step(const EncodedTrials& results) {
  std::map<double, RungLosses> by_step;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const EncodedTrial& result = *results[index];
    if (result.outcome == Outcome::failed) continue;
    const auto enter = [&](double step, double loss) {
      by_step[step].members.push_back(index);
      by_step[step].losses.push_back(loss);
    };
    for (const auto& [step, loss] : result.rungs) enter(step, loss);
    if (result.outcome == Outcome::completed) enter(kInfinity, result.losses.front());
  }
  return by_step;
}

/// NSGA-II's crowding distance, negated so that the most isolated member of the front sorts first.
std::vector<double> crowding(const EncodedTrials& front, std::size_t objectives) {
  std::vector<double> crowding(front.size());
  std::vector<double> losses(front.size());
  for (std::size_t objective = 0; objective < objectives; ++objective) {
    std::ranges::transform(front, losses.begin(),
                           [&](const EncodedTrial* member) { return member->losses[objective]; });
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
EncodedTrials leading_fronts(EncodedTrials results, std::size_t objectives, std::size_t count) {
  std::vector<std::vector<double>> losses;
  for (const EncodedTrial* result : results) losses.push_back(result->losses);
  EncodedTrials ranked;
  while (ranked.size() < count && !results.empty()) {
    EncodedTrials front;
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

std::vector<std::vector<RungRank>> ranks_by_rung(const EncodedTrials& results) {
  std::vector<std::vector<RungRank>> rank_histories(results.size());
  for (const auto& [step, at_rung] : losses_by_step(results)) {
    std::vector<double> places;
    for (const std::size_t member : at_rung.members) {
      if (!rank_histories[member].empty()) places.push_back(rank_histories[member].back().place);
    }
    const auto ranks = fractional_ranks(at_rung.losses);
    // If the members have no earlier ranks, or all have the same one, they are ranked afresh.
    std::ranges::sort(places);
    if (places.empty() || (places.front() == places.back() && at_rung.members.size() > 1)) {
      places = ranks;
      std::ranges::sort(places);
    }
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      rank_histories[at_rung.members[index]].push_back({step, quantile(places, ranks[index])});
    }
  }

  // Trials that stopped before any rung rank in the worse half, in the order of their losses.
  RungLosses unplaced;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]->outcome == Outcome::failed) rank_histories[index].push_back({kInfinity, 1});
    if (!rank_histories[index].empty()) continue;
    unplaced.members.push_back(index);
    unplaced.losses.push_back(results[index]->losses.front());
  }
  const auto ranks = fractional_ranks(unplaced.losses);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    rank_histories[unplaced.members[index]].push_back({kInfinity, (1 + ranks[index]) / 2});
  }
  return rank_histories;
}

std::vector<double> final_ranks(const EncodedTrials& results) {
  std::vector<double> places;
  places.reserve(results.size());
  for (const auto& rank_history : ranks_by_rung(results))
    places.push_back(rank_history.back().place);
  return places;
}

EncodedTrials best_of(const EncodedTrials& results, std::size_t objectives, std::size_t count) {
  EncodedTrials contenders;
  EncodedTrials others;
  for (const EncodedTrial* result : results) {
    const bool contends =
        objectives > 1 && result->outcome == Outcome::completed && result->is_feasible();
    (contends ? contenders : others).push_back(result);
  }
  EncodedTrials ranked = leading_fronts(std::move(contenders), objectives, count);

  const auto rung_rank = final_ranks(others);
  const auto key = [&](std::size_t index) {
    return std::tuple(others[index]->outcome == Outcome::failed, others[index]->violation,
                      rung_rank[index], index);
  };
  std::vector<std::size_t> order(others.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);
  for (const std::size_t index : order) ranked.push_back(others[index]);
  ranked.resize(std::min(count, ranked.size()));
  return ranked;
}

}  // namespace tunemq::search
