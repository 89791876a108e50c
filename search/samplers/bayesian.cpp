/// Bayesian optimisation: fits Gaussian processes to the results, and proposes the point that they
/// rate highest. This file decides which results they see, and where that point is sought.
#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"
#include "search/gp/acquisition.hpp"
#include "search/gp/branches.hpp"
#include "search/gp/divergence.hpp"
#include "search/gp/pattern_search.hpp"
#include "search/samplers/exploration.hpp"
#include "search/samplers/opening.hpp"
#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

constexpr std::int64_t kStartup = 8;
/// Near a set from `initial`, the model is used from this many results on.
constexpr std::size_t kStartupNearInitial = 3;
/// Once a trial has been stopped early, the model picks among spread-out points, so it can start
/// from this many.
constexpr std::size_t kStartupWithStopping = 5;
constexpr std::size_t kMaxResults = 128;
/// How many of the best results are mutated to find candidates, for one objective. A Pareto front
/// needs more.
constexpr std::size_t kBestToSearchAround = 5;

/// As many results as can be fitted in a few tens of milliseconds. Each model takes time for every
/// pair of points: some for each axis, and about that of kAxesPerSolve more for its matrix.
EncodedTrials results_to_model(const ProposalRequest& request) {
  constexpr std::size_t kAxesPerSolve = 12;
  constexpr double kFitWork = 17.0 * kMaxResults * kMaxResults;
  const EncodedTrials most = request.history.representative_results(kMaxResults);
  const bool all_feasible = std::ranges::all_of(most, &EncodedTrial::is_feasible);
  const std::size_t models = request.history.objectives() + (all_feasible ? 0 : 1);
  const auto per_pair =
      static_cast<double>(models * (request.cube.varying().size() + kAxesPerSolve));
  const auto points =
      std::min(kMaxResults, static_cast<std::size_t>(std::sqrt(kFitWork / per_pair)));
  // With early stopping a result can add two points to the model.
  const bool any_stopped = std::ranges::any_of(most, &EncodedTrial::was_stopped);
  return request.history.representative_results(any_stopped ? points / 2 : points);
}

/// On a rugged grid, one unlucky result can make the model avoid a value of a parameter altogether.
/// So once the best set has not changed for kPatience sets, every second trial changes one of its
/// parameters by one level, until all such neighbours have been tried.
std::vector<Point> overlooked_neighbours(ProposalRequest& request, const EncodedTrial& best) {
  constexpr std::int64_t kPatience = 10;
  const bool is_due = request.number - best.number >= kPatience && request.number % 2 == 0;
  if (!request.cube.is_coarse_grid() || !is_due || request.history.objectives() > 1) return {};

  std::vector<Point> neighbours;
  for (const std::size_t index : request.cube.varying()) {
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

/// Weighs the ratings by a bell around `start`, which widens with each result until it is flat.
AcquisitionFunction drawn_towards(const EncodedTrial& start, AcquisitionFunction rate,
                                  const ProposalRequest& request) {
  constexpr double kFirstPull = 400;
  const auto results = static_cast<double>(request.history.result_count());
  const double pull =
      kFirstPull / (results * results * static_cast<double>(request.cube.varying().size()));
  return
      [&start, &cube = request.cube, rate = std::move(rate), pull](std::span<const Point> points) {
        std::vector<double> ratings = rate(points);
        for (std::size_t index = 0; index < points.size(); ++index) {
          ratings[index] *= std::exp(-pull * cube.squared_distance(points[index], start.point));
        }
        return ratings;
      };
}

/// Draws some of the axes that the model ignores afresh. If it is wrong, the result will show that.
Point with_ignored_axes_tested(const Point& point, const Acquisition& acquisition,
                               ProposalRequest& request) {
  constexpr double kTestedShare = 0.3;
  Point tested = point;
  for (const std::size_t axis : request.cube.varying()) {
    if (acquisition.ignores(axis) && request.random.uniform() < kTestedShare)
      tested[axis] = kAbsent;
  }
  return request.make_valid_and_check_new(tested) ? tested : point;
}

std::optional<Point> most_promising(ProposalRequest& request, const EncodedTrials& results,
                                    const EncodedTrial* start) {
  const std::size_t objectives = request.history.objectives();
  const auto branch = neglected_branch(request, results);
  const Acquisition acquisition(request, results, branch);
  EncodedTrials leaders = results;
  std::erase_if(leaders,
                [&](const EncodedTrial* one) { return branch && is_absent(one->point[*branch]); });
  leaders = best_of(leaders, objectives, kBestToSearchAround * objectives * objectives);

  std::vector<Point> shortlist = exploration_candidates(request, results);
  if (shortlist.empty() && !branch) {
    shortlist = overlooked_neighbours(request, *leaders.front());
  }
  if (!shortlist.empty()) return shortlist[ascending_order(acquisition.ratings(shortlist)).back()];

  AcquisitionFunction rate = [&](std::span<const Point> points) {
    return acquisition.ratings(points);
  };
  if (start != nullptr) rate = drawn_towards(*start, std::move(rate), request);
  const std::optional<Point> point = maximize_by_pattern_search(rate, leaders, request);
  if (!point) return std::nullopt;
  return with_ignored_axes_tested(*point, acquisition, request);
}

bool needs_no_more_startup(const EncodedTrials& results, const EncodedTrial* start) {
  if (start != nullptr) return results.size() >= kStartupNearInitial;
  return results.size() >= kStartupWithStopping &&
         std::ranges::any_of(results, &EncodedTrial::was_stopped);
}

class Bayesian final : public Strategy {
 public:
  Bayesian(const Cube& cube, std::int64_t seed, const Search& options)
      : startup_design_(make_sobol(cube, seed)), startup_(options.startup) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    EncodedTrials results = results_to_model(request);
    const std::size_t objectives = request.history.objectives();
    const bool scored = std::ranges::any_of(
        results, [&](const EncodedTrial* result) { return result->losses.size() >= objectives; });
    const EncodedTrial* start = start_to_follow(request);
    const bool starts_early = !startup_ && needs_no_more_startup(results, start);
    if (!scored || !(starts_early || request.has_finished_startup(startup_.value_or(kStartup)))) {
      std::optional<Point> point = guided_opening(request);
      if (!point && request.number == 0) point = middle_of_space(request);
      return point ? point : startup_design_->suggest(request);
    }
    std::deque<EncodedTrial> diverged;
    if (objectives == 1) count_huge_losses_as_failures(results, diverged);
    return most_promising(request, results, start);
  }

 private:
  std::unique_ptr<Strategy> startup_design_;
  std::optional<std::int64_t> startup_;
};

}  // namespace

std::unique_ptr<Strategy> make_bayesian(const Cube& cube, std::int64_t seed,
                                        const Search& options) {
  return std::make_unique<Bayesian>(cube, seed, options);
}

}  // namespace tunemq::search
