/// Reshapes losses so that a Gaussian process can fit them.
#pragma once

#include <span>
#include <vector>

namespace tunemq::search {

/// A shifted Box-Cox transform. A power of 1 changes nothing, 0 takes the logarithm, and a
/// negative one flattens a tail of diverged trials; a smaller offset magnifies the best losses.
struct WarpShape {
  double power = 1;
  double log_offset = 0;
};

struct Warped {
  std::vector<double> targets;  ///< With mean 0 and deviation 1, unless all are equal.
  double log_slope = 0;  ///< The log Jacobian, which makes likelihoods comparable between shapes.
};

class Warp {
 public:
  /// A loss of kAbsent is a failure, and gets the worst target.
  explicit Warp(std::span<const double> losses);

  [[nodiscard]] Warped apply(WarpShape shape) const;

 private:
  std::vector<double>
      excess_;  ///< How far each loss lies above the best, where the median's excess is 1.
};

}  // namespace tunemq::search
