/// Rates untried points by what a trial there is worth: its expected improvement, times its chance
/// of being feasible, over its price.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "search/gp/improvement.hpp"
#include "search/gp/surrogate.hpp"
#include "search/samplers/cost_model.hpp"
#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// The chance that a trial neither fails nor misses a constraint, from a model of the violations.
class Feasibility {
 public:
  Feasibility(ProposalRequest& request, const EncodedTrials& results);

  [[nodiscard]] std::vector<double> chances(std::span<const Point> points) const;

 private:
  std::optional<GaussianProcess> model_;
  double limit_ = 0;
};

class Acquisition {
 public:
  /// Fits a model of each objective to `results`. With a `branch`, only points at which that axis
  /// is active count, both as candidates and as results to improve on.
  Acquisition(ProposalRequest& request, const EncodedTrials& results,
              std::optional<std::size_t> branch);

  /// Higher is better, and none is below 0.
  [[nodiscard]] std::vector<double> ratings(std::span<const Point> points) const;
  /// Whether the model of every objective has found that this varying axis does nothing.
  [[nodiscard]] bool ignores(std::size_t axis) const;

 private:
  [[nodiscard]] bool is_in_branch(const Point& point) const {
    return !branch_ || !is_absent(point[*branch_]);
  }
  [[nodiscard]] std::vector<Point> points_to_beat(const EncodedTrials& results,
                                                  const std::vector<Point>& running) const;

  Feasibility feasibility_;
  std::optional<CostModel> costs_;
  std::optional<std::size_t> branch_;
  bool is_coarse_grid_;
  double boldness_;
  double caution_;
  std::vector<Surrogate> models_;
  std::optional<Improvement> improvement_;
};

}  // namespace tunemq::search
