/// Bayesian optimisation: a Gaussian process for each objective and one for feasibility, and
/// the point with the greatest expected improvement times its chance of being feasible.
#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"
#include "search/gp/improvement.hpp"
#include "search/gp/surrogate.hpp"
#include "search/samplers/exploration.hpp"
#include "search/samplers/pattern_search.hpp"
#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

constexpr std::int64_t kStartup = 8;
/// The most results and pending trials in a model. The cost of a fit is cubic in their number.
constexpr std::size_t kMaxResults = 128;
constexpr std::size_t kMaxPending = 64;
/// How many of the best results are mutated to find candidates, for one objective. A Pareto front
/// needs more.
constexpr std::size_t kBestToSearchAround = 5;
/// How far the hypervolume's reference point lies beyond the worst warped loss.
constexpr double kReferenceMargin = 0.1;

bool is_failed(const EncodedTrial* result) { return result->outcome == Outcome::failed; }
bool is_partial(const EncodedTrial* result) { return result->outcome == Outcome::partial; }
bool is_feasible(const EncodedTrial* result) { return result->is_feasible(); }
/// A result outside a narrowed range may be better than anything that is left within it.
bool is_to_beat(const EncodedTrial* result) { return result->is_feasible() && result->inside; }
bool is_any(const EncodedTrial* /*result*/) { return true; }

std::vector<Point> points_of(const EncodedTrials& list,
                             bool (*keep)(const EncodedTrial*) = is_any) {
  std::vector<Point> points;
  for (const EncodedTrial* trial : list) {
    if (keep(trial)) points.push_back(trial->point);
  }
  return points;
}

/// The chance that a trial neither fails nor misses a constraint, from a model of the violations.
class Feasibility {
 public:
  Feasibility(ProposalRequest& request, const EncodedTrials& results) {
    if (std::ranges::all_of(results, is_feasible)) return;
    std::vector<double> violations;
    for (const EncodedTrial* result : results) {
      violations.push_back(is_failed(result) ? kAbsent : result->violation);
    }
    model_.emplace(request.cube, points_of(results), violations, request.random);
    // The limit of feasibility lies halfway between the two smallest warped violations. If no trial
    // is feasible yet, it is the smallest.
    std::vector<double> targets(model_->targets().begin(), model_->targets().end());
    std::ranges::sort(targets);
    const auto next = std::ranges::upper_bound(targets, targets.front());
    const bool any_met = std::ranges::any_of(results, is_feasible);
    limit_ = any_met && next != targets.end() ? (targets.front() + *next) / 2 : targets.front();
  }

  [[nodiscard]] std::vector<double> chances(std::span<const Point> points) const {
    std::vector<double> chances(points.size(), 1);
    if (!model_) return chances;
    std::ranges::transform(model_->predict(points), chances.begin(), [&](const Prediction& miss) {
      return normal_cdf((limit_ - miss.mean) / std::hypot(miss.deviation, model_->noise()));
    });
    return chances;
  }

 private:
  std::optional<GaussianProcess> model_;
  double limit_ = 0;
};

class ConstrainedImprovement {
 public:
  ConstrainedImprovement(ProposalRequest& request, const EncodedTrials& results)
      : feasibility_(request, results) {
    // Running trials are assumed to turn out as predicted, so that the next one goes elsewhere.
    const std::vector<Point> running = points_of(request.history.pending(kMaxPending));
    std::vector<Point> unscored = points_of(results, is_failed);
    unscored.insert(unscored.end(), running.begin(), running.end());
    std::vector<double> reference;
    for (std::size_t objective = 0; objective < request.history.objectives(); ++objective) {
      auto& model = models_.emplace_back(request.cube, results, objective, request.random);
      model.assume_predicted(unscored);
      reference.push_back(model.worst() + kReferenceMargin);
    }

    // A new trial has to beat the model's prediction for each result, and not its noisy loss.
    std::vector<Point> reached = points_of(results, is_to_beat);
    if (reached.empty()) reached = points_of(results, is_feasible);
    const auto chances = feasibility_.chances(running);
    for (std::size_t index = 0; index < running.size(); ++index) {
      if (chances[index] > 0.5) reached.push_back(running[index]);
    }
    std::vector<std::vector<double>> losses(reached.size());
    for (const Surrogate& model : models_) {
      const auto predictions = model.predict(reached);
      for (std::size_t row = 0; row < losses.size(); ++row) {
        losses[row].push_back(predictions[row].mean);
      }
    }
    improvement_.emplace(std::move(losses), reference);
  }

  [[nodiscard]] std::vector<double> ratings(std::span<const Point> points) const {
    std::vector<std::vector<Prediction>> by_objective;
    by_objective.reserve(models_.size());
    for (const Surrogate& model : models_) by_objective.push_back(model.predict(points));
    std::vector<double> ratings = feasibility_.chances(points);
    std::vector<Prediction> predictions(models_.size());
    for (std::size_t index = 0; index < points.size(); ++index) {
      for (std::size_t objective = 0; objective < models_.size(); ++objective) {
        predictions[objective] = by_objective[objective][index];
      }
      ratings[index] *= improvement_->expected(predictions);
    }
    return ratings;
  }

 private:
  Feasibility feasibility_;
  std::vector<Surrogate> models_;
  std::optional<Improvement> improvement_;
};

/// On a rugged grid, one unlucky result can make the model avoid a value of a parameter altogether.
/// So once the best set has not changed for kPatience sets, every second trial changes one of its
/// parameters by one level, until all such neighbours have been tried.
std::vector<Point> overlooked_neighbours(ProposalRequest& request, const EncodedTrial& best) {
  constexpr std::int64_t kPatience = 5;
  constexpr std::int64_t kMaxLevels = 64;
  const auto& axes = request.cube.varying();
  const bool is_coarse_grid = std::ranges::all_of(axes, [&](std::size_t index) {
    const std::int64_t levels = request.cube.axis(index).levels();
    return levels > 0 && levels <= kMaxLevels;
  });
  const bool is_due = request.number - best.number >= kPatience && request.number % 2 == 0;
  if (!is_coarse_grid || !is_due || request.history.objectives() > 1) return {};

  std::vector<Point> neighbours;
  for (const std::size_t index : axes) {
    const Axis& axis = request.cube.axis(index);
    if (!axis.ordered() || is_absent(best.point[index])) continue;
    for (const std::int64_t cells : {-1, 1}) {
      Point point = best.point;
      point[index] = axis.stepped(point[index], cells);
      if (request.make_valid_and_check_new(point)) neighbours.push_back(std::move(point));
    }
  }
  return neighbours;
}

class Bayesian final : public Strategy {
 public:
  Bayesian(const Cube& cube, std::int64_t seed, const Search& options)
      : startup_design_(make_sobol(cube, seed)), startup_(options.startup.value_or(kStartup)) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    EncodedTrials results = request.history.representative_results(kMaxResults);
    // With early stopping a result can add two points to the model, so half as many are used.
    if (std::ranges::any_of(results, is_partial))
      results = request.history.representative_results(kMaxResults / 2);
    const std::size_t objectives = request.history.objectives();
    const bool scored = std::ranges::any_of(
        results, [&](const EncodedTrial* result) { return result->losses.size() >= objectives; });
    if (!request.has_finished_startup(startup_) || !scored)
      return startup_design_->suggest(request);

    const ConstrainedImprovement acquisition(request, results);
    const EncodedTrials best_results =
        best_of(results, objectives, kBestToSearchAround * objectives * objectives);
    std::vector<Point> shortlist = exploration_candidates(request, results);
    if (shortlist.empty()) shortlist = overlooked_neighbours(request, *best_results.front());
    if (!shortlist.empty())
      return shortlist[ascending_order(acquisition.ratings(shortlist)).back()];
    return maximize_by_pattern_search(
        [&](std::span<const Point> points) { return acquisition.ratings(points); }, best_results,
        request);
  }

 private:
  std::unique_ptr<Strategy> startup_design_;
  std::int64_t startup_;
};

}  // namespace

std::unique_ptr<Strategy> make_bayesian(const Cube& cube, std::int64_t seed,
                                        const Search& options) {
  return std::make_unique<Bayesian>(cube, seed, options);
}

}  // namespace tunemq::search
