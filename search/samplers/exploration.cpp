#include "search/samplers/exploration.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// The fewer there are to pick from, the less the model's opinion counts.
constexpr std::size_t kShortlist = 40;
/// Up to this many more are drawn, and those nearest to a result are dropped. A set close to a
/// known one has much the same curve, so it teaches little, and near the best it is hard to stop.
constexpr std::size_t kMostDropped = 32;
/// With each result one fewer is dropped, from this many on, so that a long search can gather.
constexpr std::size_t kResultsToSpread = 16;

/// A free search mostly costs a whole training. Its chance is 1 where stopping saves nothing, and
/// an eighth where stopped trials cost a quarter of a training.
double chance_of_free_search(const EncodedTrials& results) {
  double full_steps = 0;
  double stopped_steps = 0;
  double stopped = 0;
  for (const EncodedTrial* result : results) {
    full_steps = std::max(full_steps, result->step);
    if (!result->was_stopped()) continue;
    stopped_steps += result->step;
    stopped += 1;
  }
  return full_steps > 0 ? std::pow(stopped_steps / stopped / full_steps, 1.5) : 1;
}

}  // namespace

std::vector<Point> exploration_candidates(ProposalRequest& request, const EncodedTrials& results) {
  if (std::ranges::none_of(results, &EncodedTrial::was_stopped) ||
      request.random.uniform() < chance_of_free_search(results)) {
    return {};
  }
  const std::size_t dropped =
      kMostDropped + kResultsToSpread -
      std::clamp(request.history.result_count(), kResultsToSpread, kResultsToSpread + kMostDropped);
  std::vector<Point> drawn;
  std::vector<double> distances;
  for (std::size_t draw = 0; draw < kShortlist + dropped; ++draw) {
    Point point = request.empty_point();
    if (!request.make_valid_and_check_new(point)) continue;
    distances.push_back(squared_distance_to_nearest(request.cube, point, results));
    drawn.push_back(std::move(point));
  }
  std::vector<std::size_t> order = ascending_order(distances);
  std::ranges::reverse(order);
  order.resize(std::min(order.size(), kShortlist));
  std::vector<Point> candidates;
  candidates.reserve(order.size());
  for (const std::size_t index : order) candidates.push_back(std::move(drawn[index]));
  return candidates;
}

}  // namespace tunemq::search
