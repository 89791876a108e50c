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

/// How far one loss can be trusted.
struct Reliability {
  std::size_t runs = 1;  ///< It is the mean of this many.
  /// Something that its point does not show may have moved it, such as a parameter since removed.
  bool is_vague = false;
  /// If it is only an estimate, the variance of its error, as a share of that of all the losses.
  double error_variance = 0;
};

/// Fits the kernel, the noise and a warp of the losses together, by maximising their posterior. The
/// prior is shifted at random for each fit: a few results leave these values uncertain, and a
/// search that always got the same fit would keep making the same mistake. If a few of the axes
/// explain the losses clearly better than all of them do, the model leaves out the rest.
///
/// Predictions are of warped losses, which are in the same order as the real ones and have a
/// standard deviation of 1.
class GaussianProcess {
 public:
  /// A loss of kAbsent is a failure. There is at least one point, and `cube` outlives the model.
  /// `reliabilities` has one for each loss, or none if all have the default.
  GaussianProcess(const Cube& cube, std::span<const Point> points, std::span<const double> losses,
                  Random& random, std::span<const Reliability> reliabilities = {});
  GaussianProcess(GaussianProcess&& other) noexcept;
  GaussianProcess& operator=(GaussianProcess&& other) noexcept;
  ~GaussianProcess();

  /// Takes the predictions at these points as observed, which removes the uncertainty around them.
  /// This keeps parallel trials from being sent to the same place. Each is made worse by
  /// `margin` times its deviation.
  void assume_predicted(std::span<const Point> points, double margin = 0);

  [[nodiscard]] std::vector<Prediction> predict(std::span<const Point> points) const;
  /// The warped losses, in the order given.
  [[nodiscard]] std::span<const double> targets() const;
  /// The deviation of the noise in a warped loss, which predictions leave out.
  [[nodiscard]] double noise() const;
  /// The varying axes that the model has kept, in their order.
  [[nodiscard]] const std::vector<std::size_t>& axes() const;

 private:
  struct Posterior;
  std::unique_ptr<Posterior> posterior_;
};

}  // namespace tunemq::search
