/// Fits the hyperparameters of the kernel and of the warp, by maximising their posterior.
#pragma once

#include "search/gp/kernel.hpp"

namespace tunemq::search::gp_model {

struct Fit {
  Hyperparameters hyperparameters;
  double misfit = 0;  ///< Minus their log posterior.
};

/// `random` shifts the prior.
[[nodiscard]] Fit fit(const Inputs& inputs, const Doubts& doubts, const Warp& warp, Random& random);

}  // namespace tunemq::search::gp_model
