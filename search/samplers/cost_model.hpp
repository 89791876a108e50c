/// Predicts what a trial will cost, so that a sampler can weigh that against what it may gain.
#pragma once

#include <optional>
#include <vector>

#include "search/samplers/history.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// A Gaussian process for the logarithm of the cost, in which each parameter multiplies the cost by
/// a factor of its own. Its kernel is fixed and mostly linear, so it extrapolates from two trials.
class CostModel {
 public:
  /// Nothing if no completed trial has a cost. `cube` and `history` outlive the model.
  [[nodiscard]] static std::optional<CostModel> fit(const Cube& cube, const History& history);

  /// What a trial's expected gain is divided by: a cautious estimate of its cost, plus a share of
  /// all that has been spent. So the search starts cheaply, but no set stays too dear for ever.
  [[nodiscard]] double price(const Point& point) const;

 private:
  CostModel(const Cube& cube, EncodedTrials trials, double overhead);

  [[nodiscard]] double covariance(const Point& a, const Point& b) const;
  /// Multiplies by the inverse of the first rows of `factor_`, as many as there are values.
  [[nodiscard]] std::vector<double> whiten(std::vector<double> values) const;
  /// The whitened covariances of the point with the trials that are in `factor_`.
  [[nodiscard]] std::vector<double> project(const Point& point) const;

  const Cube* cube_;
  EncodedTrials trials_;
  double overhead_;
  double mean_ = 0;
  std::vector<std::vector<double>> factor_;  ///< The rows of the covariance's Cholesky factor.
  std::vector<double> whitened_;             ///< The log costs less their mean.
};

}  // namespace tunemq::search
