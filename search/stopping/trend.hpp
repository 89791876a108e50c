/// Extends a learning curve to its last step. Early stopping and the sampler both rely on this.
#pragma once

#include <algorithm>
#include <cmath>

namespace tunemq::search {

/// The loss at `last_step`, for a curve that is at `loss` after `step`, and has fallen by `gain`
/// since half of that step.
[[nodiscard]] inline double loss_if_trend_holds(double loss, double gain, double step,
                                                double last_step) {
  // Each later doubling of the steps is expected to gain this share of what the latest one did.
  constexpr double kTrendKept = 0.7;
  return loss - (kTrendKept * std::log2(std::max(last_step / step, 1.0)) * std::max(gain, 0.0));
}

}  // namespace tunemq::search
