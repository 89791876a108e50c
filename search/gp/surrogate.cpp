#include "search/gp/surrogate.hpp"

#include <algorithm>
#include <set>

#include "search/analysis/statistics.hpp"
#include "search/samplers/ranking.hpp"

namespace tunemq::search {

Surrogate::Surrogate(const Cube& cube, EncodedTrials results, std::size_t objective,
                     Random& random) {
  std::erase_if(results, [&](const EncodedTrial* one) { return one->losses.size() <= objective; });
  if (objective == 0 && std::ranges::count(results, Outcome::partial, &EncodedTrial::outcome) > 0) {
    fit_ranks(cube, results, random);
    return;
  }
  std::vector<Point> points;
  std::vector<double> losses;
  std::vector<Reliability> reliabilities;
  for (const EncodedTrial* result : results) {
    reliabilities.push_back({result->runs, !result->inside});
    points.push_back(result->point);
    losses.push_back(result->losses[objective]);
  }
  process_.emplace(cube, points, losses, random, reliabilities);
}

void Surrogate::fit_ranks(const Cube& cube, const EncodedTrials& results, Random& random) {
  const auto rank_histories = ranks_by_rung(results);
  std::set<double> steps;
  for (const auto& rank_history : rank_histories) {
    for (const RungRank& rung_rank : rank_history) steps.insert(rung_rank.step);
  }
  const auto stages = static_cast<double>(std::max<std::size_t>(steps.size() - 1, 1));

  std::vector<Point> points;
  std::vector<double> losses;
  std::vector<Reliability> reliabilities;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto add = [&](const RungRank& rung_rank) {
      const auto to_go = std::distance(steps.upper_bound(rung_rank.step), steps.end());
      points.push_back(results[index]->point);
      points.back().push_back(1 - (static_cast<double>(to_go) / stages));
      reliabilities.push_back({.is_vague = !results[index]->inside});
      losses.push_back(normal_quantile(rung_rank.place));
    };
    // Only the first and the last rank are used. They say the most, and the cost of a fit is cubic
    // in the number of points.
    add(rank_histories[index].front());
    if (rank_histories[index].size() > 1) add(rank_histories[index].back());
  }
  Space space = cube.space();
  space.push_back({.domain = RealRange{}});
  with_progress_ = std::make_unique<Cube>(std::move(space));
  process_.emplace(*with_progress_, points, losses, random, reliabilities);
}

std::vector<Point> Surrogate::at_full_progress(std::span<const Point> points) const {
  std::vector<Point> lifted(points.begin(), points.end());
  if (with_progress_) {
    for (Point& point : lifted) point.push_back(1);
  }
  return lifted;
}

void Surrogate::assume_predicted(std::span<const Point> points, double margin) {
  process_->assume_predicted(at_full_progress(points), margin);
}

std::vector<Prediction> Surrogate::predict(std::span<const Point> points) const {
  return process_->predict(at_full_progress(points));
}

bool Surrogate::ignores(std::size_t axis) const {
  return !std::ranges::binary_search(process_->axes(), axis);
}

double Surrogate::worst() const { return std::ranges::max(process_->targets()); }

}  // namespace tunemq::search
