#include "search/samplers/opening.hpp"

#include <algorithm>
#include <cmath>

#include "search/samplers/cost_model.hpp"
#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

constexpr std::size_t kMaxOpeningTrials = 64;
constexpr int kOpeningDraws = 64;
/// The deviation of a step from the start, as a share of each range.
constexpr double kOpeningStep = 0.1;

/// Whether the set with this number is chosen as if there were no start.
bool is_independent(std::int64_t number) { return number % 3 == 0; }

/// Moves every number a little, and each discrete value now and then.
Point step_from(Point point, ProposalRequest& request) {
  const auto& axes = request.cube.varying();
  for (const std::size_t index : axes) {
    const Axis& axis = request.cube.axis(index);
    if (is_absent(point[index])) continue;
    if (axis.levels() > 0 && request.random.below(axes.size()) == 0) {
      point[index] = axis.neighbour(point[index], request.random);
    } else if (axis.ordered()) {
      point[index] += kOpeningStep * request.random.normal();
    }
  }
  return point;
}

std::optional<Point> cheap_and_far(ProposalRequest& request, const CostModel& costs) {
  EncodedTrials tried = request.history.representative_results(kMaxOpeningTrials);
  for (const auto* running : request.history.pending(kMaxOpeningTrials)) tried.push_back(running);
  std::optional<Point> best;
  double best_rating = -1;
  for (int draws = 0; draws < kOpeningDraws; ++draws) {
    Point point = request.empty_point();
    if (!request.make_valid_and_check_new(point)) continue;
    const double nearest = squared_distance_to_nearest(request.cube, point, tried);
    const double rating = std::sqrt(nearest) / costs.price(point);
    if (rating <= best_rating) continue;
    best_rating = rating;
    best = std::move(point);
  }
  return best;
}

}  // namespace

const EncodedTrial* start_to_follow(const ProposalRequest& request) {
  const History& history = request.history;
  if (is_independent(request.number) || history.result_count() > kMaxOpeningTrials) return nullptr;
  const auto is_start = [](const EncodedTrial* trial) {
    return trial->initial && trial->outcome != Outcome::failed;
  };
  const EncodedTrials results = history.representative_results(kMaxOpeningTrials);
  if (std::ranges::none_of(results, is_start)) {
    const EncodedTrials running = history.pending(kMaxOpeningTrials);
    const auto start = std::ranges::find_if(running, is_start);
    return start == running.end() ? nullptr : *start;
  }
  const EncodedTrials ranked = best_of(results, history.objectives(), results.size());
  const bool is_beaten =
      std::any_of(ranked.begin(), std::ranges::find_if(ranked, is_start),
                  [](const EncodedTrial* better) { return is_independent(better->number); });
  return is_beaten ? nullptr : ranked.front();
}

std::optional<Point> middle_of_space(ProposalRequest& request) {
  Point point = request.empty_point();
  for (const std::size_t index : request.cube.varying()) {
    const Axis& axis = request.cube.axis(index);
    if (axis.ordered()) point[index] = axis.draw(0.5);
  }
  return request.make_valid_and_check_new(point) ? std::optional(point) : std::nullopt;
}

std::optional<Point> guided_opening(ProposalRequest& request) {
  if (const EncodedTrial* start = start_to_follow(request)) {
    for (int draws = 0; draws < kOpeningDraws; ++draws) {
      Point point = step_from(start->point, request);
      if (request.make_valid_and_check_new(point)) return point;
    }
  }
  const auto costs = CostModel::fit(request.cube, request.history);
  return costs ? cheap_and_far(request, *costs) : std::nullopt;
}

}  // namespace tunemq::search
