#include "search/gp/branches.hpp"

#include <algorithm>

#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

/// One trial in this many may go to a branch other than the best set's.
constexpr std::int64_t kBranchTurn = 3;
/// A branch is owed this many trials, times the square of the number of its parameters.
constexpr std::int64_t kBranchQuota = 2;

}  // namespace

std::optional<std::size_t> neglected_branch(const ProposalRequest& request,
                                            const EncodedTrials& results) {
  // In a longer history the counts below would be those of a sample, and never reach the quota.
  const bool sees_all = results.size() == request.history.result_count();
  if (request.number % kBranchTurn != 1 || !sees_all) return std::nullopt;
  const Cube& cube = request.cube;
  const Point& best = best_of(results, request.history.objectives(), 1).front()->point;
  std::optional<std::size_t> neglected;
  double least_served = 1;
  for (const std::size_t axis : cube.varying()) {
    if (cube.conditions(axis).empty() || !is_absent(best[axis])) continue;
    const auto parameters = std::ranges::count_if(cube.varying(), [&](std::size_t other) {
      return cube.conditions(other) == cube.conditions(axis);
    });
    const auto trials = std::ranges::count_if(
        results, [&](const EncodedTrial* result) { return !is_absent(result->point[axis]); });
    const double served =
        static_cast<double>(trials) / static_cast<double>(kBranchQuota * parameters * parameters);
    if (trials == 0 || served >= least_served) continue;
    least_served = served;
    neglected = axis;
  }
  return neglected;
}

}  // namespace tunemq::search
