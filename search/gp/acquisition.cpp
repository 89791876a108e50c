#include "search/gp/acquisition.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// The most running trials in a model.
constexpr std::size_t kMaxPending = 64;
/// How far the hypervolume's reference point lies beyond the worst warped loss.
constexpr double kReferenceMargin = 0.1;
/// A failed trial is taken to be this many deviations worse than predicted. The loss often falls
/// right up to a cliff, and the model would otherwise expect the best results beyond it.
constexpr double kFailureMargin = 1;

/// The factor by which the model's deviations are widened. Results on a coarse grid, and those of
/// stopped trials, surprise a smooth model more often than it expects, above all while they are
/// few.
double boldness_for(const Cube& cube, const EncodedTrials& results) {
  constexpr double kFewResults = 10;
  if (!cube.is_coarse_grid() && std::ranges::none_of(results, &EncodedTrial::was_stopped)) return 1;
  return 1 + (kFewResults / static_cast<double>(results.size()));
}

/// How much a trial can teach, from 0 where the model is as sure as the noise allows to 1. This is
/// the factor of Huang, Allen, Notz and Zeng's augmented expected improvement. On a grid, what a
/// smooth model cannot explain counts as noise, and without it the search stays near its best set.
double worth_despite_noise(const Prediction& prediction, double noise) {
  return 1 - (noise / std::hypot(noise, prediction.deviation));
}

bool is_failed(const EncodedTrial* result) { return result->outcome == Outcome::failed; }
bool is_feasible(const EncodedTrial* result) { return result->is_feasible(); }
bool is_any(const EncodedTrial* /*result*/) { return true; }

template <class Keep>
std::vector<Point> points_of(const EncodedTrials& list, Keep keep) {
  std::vector<Point> points;
  for (const EncodedTrial* trial : list) {
    if (keep(trial)) points.push_back(trial->point);
  }
  return points;
}

/// The power to which the chance of success is raised. A smooth model leaves some chance just
/// beyond a cliff, which a search with no other hope would take again and again. So once some trial
/// has succeeded, the power doubles with each recent failure in a place where the model now expects
/// one. Failures that strike anywhere, as on a bad machine, say nothing about the place.
double caution_for(const EncodedTrials& results, const Feasibility& feasibility) {
  constexpr std::ptrdiff_t kRecent = 10;
  constexpr double kPoorChance = 0.3;
  constexpr std::ptrdiff_t kMostDoublings = 5;
  if (std::ranges::none_of(results, is_feasible)) return 1;
  const EncodedTrials recent(results.end() - std::min(kRecent, std::ssize(results)), results.end());
  const auto expected = std::ranges::count_if(feasibility.chances(points_of(recent, is_failed)),
                                              [](double chance) { return chance < kPoorChance; });
  return std::exp2(std::min(expected, kMostDoublings));
}

}  // namespace

Feasibility::Feasibility(ProposalRequest& request, const EncodedTrials& results) {
  if (std::ranges::all_of(results, is_feasible)) return;
  std::vector<double> violations;
  for (const EncodedTrial* result : results) {
    violations.push_back(is_failed(result) ? kAbsent : result->violation);
  }
  model_.emplace(request.cube, points_of(results, is_any), violations, request.random);
  // The limit of feasibility lies halfway between the two smallest warped violations. If no trial
  // is feasible yet, it is the smallest.
  std::vector<double> targets(model_->targets().begin(), model_->targets().end());
  std::ranges::sort(targets);
  const auto next = std::ranges::upper_bound(targets, targets.front());
  const bool any_met = std::ranges::any_of(results, is_feasible);
  limit_ = any_met && next != targets.end() ? (targets.front() + *next) / 2 : targets.front();
}

std::vector<double> Feasibility::chances(std::span<const Point> points) const {
  std::vector<double> chances(points.size(), 1);
  if (!model_) return chances;
  std::ranges::transform(model_->predict(points), chances.begin(), [&](const Prediction& miss) {
    return normal_cdf((limit_ - miss.mean) / std::hypot(miss.deviation, model_->noise()));
  });
  return chances;
}

Acquisition::Acquisition(ProposalRequest& request, const EncodedTrials& results,
                         std::optional<std::size_t> branch)
    : feasibility_(request, results),
      costs_(CostModel::fit(request.cube, request.history)),
      branch_(branch),
      is_coarse_grid_(request.cube.is_coarse_grid()),
      boldness_(boldness_for(request.cube, results)),
      caution_(caution_for(results, feasibility_)) {
  std::vector<Point> running = points_of(request.history.pending(kMaxPending), is_any);
  for (Point& point : running) point = request.cube.without_inactive(std::move(point));
  std::vector<double> reference;
  for (std::size_t objective = 0; objective < request.history.objectives(); ++objective) {
    auto& model = models_.emplace_back(request.cube, results, objective, request.random);
    model.assume_predicted(points_of(results, is_failed), kFailureMargin);
    // Running trials are assumed to turn out as predicted, so that the next one goes elsewhere.
    model.assume_predicted(running);
    reference.push_back(model.worst() + kReferenceMargin);
  }

  // A new trial has to beat the model's prediction for each result, and not its noisy loss.
  const std::vector<Point> reached = points_to_beat(results, running);
  std::vector<std::vector<double>> losses(reached.size());
  for (const Surrogate& model : models_) {
    const auto predictions = model.predict(reached);
    for (std::size_t row = 0; row < losses.size(); ++row) {
      losses[row].push_back(predictions[row].mean);
    }
  }
  improvement_.emplace(std::move(losses), reference);
}

std::vector<Point> Acquisition::points_to_beat(const EncodedTrials& results,
                                               const std::vector<Point>& running) const {
  // A result outside a narrowed range may be better than anything that is left within it.
  std::vector<Point> points = points_of(results, [&](const EncodedTrial* result) {
    return result->is_feasible() && result->inside && is_in_branch(result->point);
  });
  const auto chances = feasibility_.chances(running);
  for (std::size_t index = 0; index < running.size(); ++index) {
    if (chances[index] > 0.5 && is_in_branch(running[index])) points.push_back(running[index]);
  }
  return points;
}

std::vector<double> Acquisition::ratings(std::span<const Point> points) const {
  std::vector<std::vector<Prediction>> by_objective;
  by_objective.reserve(models_.size());
  for (const Surrogate& model : models_) by_objective.push_back(model.predict(points));
  std::vector<double> ratings = feasibility_.chances(points);
  for (double& rating : ratings) rating = std::pow(rating, caution_);
  std::vector<Prediction> predictions(models_.size());
  for (std::size_t index = 0; index < points.size(); ++index) {
    for (std::size_t objective = 0; objective < models_.size(); ++objective) {
      predictions[objective] = by_objective[objective][index];
      predictions[objective].deviation *= boldness_;
    }
    if (is_coarse_grid_) {
      ratings[index] *= worth_despite_noise(by_objective[0][index], models_[0].noise());
    }
    ratings[index] *= is_in_branch(points[index]) ? improvement_->expected(predictions) : 0;
    if (costs_) ratings[index] /= costs_->price(points[index]);
  }
  return ratings;
}

bool Acquisition::ignores(std::size_t axis) const {
  return std::ranges::all_of(models_, [&](const Surrogate& model) { return model.ignores(axis); });
}

}  // namespace tunemq::search
