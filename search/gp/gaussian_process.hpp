/// Gaussian-process regression: predicts the loss at any point of a cube, with its uncertainty.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "search/space/cube.hpp"

namespace tunemq::search {

struct Prediction {
  double mean = 0;
  double deviation = 0;
};

/// Fits the kernel, the noise and a warp of the losses together, by maximising their posterior. The
/// prior is shifted at random for each fit: a few results leave these values uncertain, and a
/// search that always got the same fit would keep making the same mistake.
///
/// Predictions are of warped losses, which are in the same order as the real ones and have a
/// standard deviation of 1.
class GaussianProcess {
 public:
  /// A loss of kAbsent is a failure. There is at least one point, and `cube` outlives the model.
  GaussianProcess(const Cube& cube, std::span<const Point> points, std::span<const double> losses,
                  Random& random);
  GaussianProcess(GaussianProcess&& other) noexcept;
  GaussianProcess& operator=(GaussianProcess&& other) noexcept;
  ~GaussianProcess();

  /// Takes the predictions at these points as observed, which removes the uncertainty around them.
  /// This keeps parallel trials from being sent to the same place.
  void assume_predicted(std::span<const Point> points);

  [[nodiscard]] std::vector<Prediction> predict(std::span<const Point> points) const;
  /// The warped losses, in the order given.
  [[nodiscard]] std::span<const double> targets() const;
  /// The deviation of the noise in a warped loss, which predictions leave out.
  [[nodiscard]] double noise() const;

 private:
  struct Posterior;
  std::unique_ptr<Posterior> posterior_;
};

}  // namespace tunemq::search
