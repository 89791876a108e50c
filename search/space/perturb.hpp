/// Changes the parameters that a trial takes over from a better one in population-based training.
#pragma once

#include "schemas/spec/space.hpp"
#include "search/space/random.hpp"

namespace tunemq::search {

/// Parameters near `params`, within the space: a number is scaled by 0.8 or 1.2, a discrete value
/// steps to a neighbour, and now and then one is drawn afresh. A parameter that becomes active is
/// drawn, and one that becomes inactive is dropped.
[[nodiscard]] Params perturb(const Space& space, const Params& params, Random& random);

}  // namespace tunemq::search
