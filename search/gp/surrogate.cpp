#include "search/gp/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "search/analysis/statistics.hpp"
#include "search/gp/final_loss.hpp"
#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

/// With more, too few have completed to estimate the final losses of the rest.
constexpr std::size_t kMostResultsPerCompleted = 8;
/// A real final loss enters at a progress of 1, and an estimate between these two, by how far its
/// trial got. The gap lets the model learn how estimates err, and is small so that they still
/// count.
constexpr double kLeastProgress = 0.88;
constexpr double kMostProgress = 0.96;
/// The error variance of an estimate grows by this much for each doubling of the steps that its
/// trial did not run, up to the variance of the losses themselves.
constexpr double kErrorPerDoubling = 0.2;

struct TrainingData {
  std::vector<Point> points;
  std::vector<double> losses;
  std::vector<Reliability> reliabilities;

  void add(const EncodedTrial& result, std::optional<double> progress, double loss,
           std::size_t runs, double error_variance = 0) {
    points.push_back(result.point);
    if (progress) points.back().push_back(*progress);
    losses.push_back(loss);
    reliabilities.push_back({runs, !result.inside, error_variance});
  }
};

TrainingData as_ranks(const EncodedTrials& results) {
  const auto rank_histories = ranks_by_rung(results);
  std::set<double> steps;
  for (const auto& rank_history : rank_histories) {
    for (const RungRank& rung_rank : rank_history) steps.insert(rung_rank.step);
  }
  const auto stages = static_cast<double>(std::max<std::size_t>(steps.size() - 1, 1));

  TrainingData data;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto add = [&](const RungRank& rung_rank) {
      const auto to_go = std::distance(steps.upper_bound(rung_rank.step), steps.end());
      data.add(*results[index], 1 - (static_cast<double>(to_go) / stages),
               normal_quantile(rung_rank.place), 1);
    };
    // Only the first and the last rank are used. They say the most, and the cost of a fit is cubic
    // in the number of points.
    add(rank_histories[index].front());
    if (rank_histories[index].size() > 1) add(rank_histories[index].back());
  }
  return data;
}

double error_of_estimate(double step, double last_step) {
  return step > 0 ? std::min(kErrorPerDoubling * std::log2(last_step / step), 1.0) : 1;
}

TrainingData with_progress(const EncodedTrials& results) {
  EncodedTrials completed = results;
  std::erase_if(completed, std::mem_fn(&EncodedTrial::was_stopped));
  if (results.size() > kMostResultsPerCompleted * completed.size()) return as_ranks(results);
  std::size_t most_rungs = 1;
  double last_step = 0;
  for (const EncodedTrial* result : results) {
    most_rungs = std::max(most_rungs, result->rungs.size());
    last_step = std::max(last_step, result->step);
  }
  TrainingData data;
  for (const EncodedTrial* result : results) {
    if (result->was_stopped()) {
      const std::size_t passed = std::max<std::size_t>(result->rungs.size(), 1) - 1;
      const double share = static_cast<double>(passed) / static_cast<double>(most_rungs);
      data.add(*result, std::lerp(kLeastProgress, kMostProgress, share),
               estimate_final_loss(*result, completed), result->runs,
               error_of_estimate(result->step, last_step));
    } else {
      data.add(*result, 1, result->losses.front(), result->runs);
    }
  }
  return data;
}

}  // namespace

Surrogate::Surrogate(const Cube& cube, EncodedTrials results, std::size_t objective,
                     Random& random) {
  std::erase_if(results, [&](const EncodedTrial* one) { return one->losses.size() <= objective; });
  TrainingData data;
  if (objective == 0 && std::ranges::any_of(results, &EncodedTrial::was_stopped)) {
    data = with_progress(results);
    Space space = cube.space();
    space.push_back({.domain = RealRange{}});
    with_progress_ = std::make_unique<Cube>(std::move(space));
  } else {
    for (const EncodedTrial* result : results)
      data.add(*result, std::nullopt, result->losses[objective], result->runs);
  }
  process_.emplace(with_progress_ ? *with_progress_ : cube, data.points, data.losses, random,
                   data.reliabilities);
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
