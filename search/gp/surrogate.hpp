/// A model of what one objective will be at the end of a trial.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "search/gp/gaussian_process.hpp"
#include "search/samplers/history.hpp"

namespace tunemq::search {

/// If some trials were stopped early, a trial's progress is an extra axis, and the model predicts
/// for full progress. It thus learns how well an early lead holds up, even if learning curves
/// cross. A stopped trial enters with an estimate of its final loss, which counts for less the
/// earlier it stopped. Where few trials complete, there is little to estimate from, and the model
/// fits the ranks at each rung instead of losses.
///
/// Failed trials are left out, because an invented loss would put a cliff in a smooth model.
class Surrogate {
 public:
  /// At least one result has a loss for `objective`, and `cube` outlives the model.
  Surrogate(const Cube& cube, EncodedTrials results, std::size_t objective, Random& random);

  /// Takes the predictions at these points as observed, worse by `margin` deviations.
  void assume_predicted(std::span<const Point> points, double margin = 0);
  [[nodiscard]] std::vector<Prediction> predict(std::span<const Point> points) const;
  /// The deviation of the noise, on the scale of the predictions.
  [[nodiscard]] double noise() const { return process_->noise(); }
  /// The worst result, on the scale of the predictions.
  [[nodiscard]] double worst() const;
  /// Whether the model has found that this varying axis does nothing.
  [[nodiscard]] bool ignores(std::size_t axis) const;

 private:
  [[nodiscard]] std::vector<Point> at_full_progress(std::span<const Point> points) const;

  std::unique_ptr<Cube> with_progress_;
  std::optional<GaussianProcess> process_;
};

}  // namespace tunemq::search
