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

/// If some trials were stopped early, the model fits ranks instead of losses, with a trial's
/// progress as an extra axis, and predicts the rank at full progress. It thus learns how well an
/// early lead holds up, even if learning curves cross.
///
/// Failed trials are left out, because an invented loss would put a cliff in a smooth model.
class Surrogate {
 public:
  /// At least one result has a loss for `objective`, and `cube` outlives the model.
  Surrogate(const Cube& cube, EncodedTrials results, std::size_t objective, Random& random);

  /// Takes the predictions at these points as observed, worse by `margin` deviations.
  void assume_predicted(std::span<const Point> points, double margin = 0);
  [[nodiscard]] std::vector<Prediction> predict(std::span<const Point> points) const;
  /// The worst result, on the scale of the predictions.
  [[nodiscard]] double worst() const;
  /// Whether the model has found that this varying axis does nothing.
  [[nodiscard]] bool ignores(std::size_t axis) const;

 private:
  void fit_ranks(const Cube& cube, const EncodedTrials& results, Random& random);
  [[nodiscard]] std::vector<Point> at_full_progress(std::span<const Point> points) const;

  std::unique_ptr<Cube> with_progress_;
  std::optional<GaussianProcess> process_;
};

}  // namespace tunemq::search
