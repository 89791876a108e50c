/// A small gradient-based optimiser, which fits the Gaussian process's hyperparameters.
#pragma once

#include <functional>
#include <vector>

namespace tunemq::search {

/// Returns its value at `x` and fills `gradient`. A value that is not finite rejects `x`.
using Differentiable =
    std::function<double(const std::vector<double>& x, std::vector<double>& gradient)>;

/// Descends from `x` by L-BFGS until a step gains less than `tolerance`, or `evaluations` are
/// spent. No step moves a coordinate by more than 1, which suits logarithms of scales.
[[nodiscard]] std::vector<double> minimize(const Differentiable& function, std::vector<double> x,
                                           int evaluations, double tolerance);

}  // namespace tunemq::search
