/// Estimates how much each parameter matters to the score.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "search/samplers/sampler.hpp"

namespace tunemq::search {

/// Each varying parameter's share in explaining the first objective; the shares add up to 1.
/// Empty while too few results differ. A long history is thinned, so the cost is bounded.
[[nodiscard]] std::map<std::string, double> importances(
    const Space& space, const std::vector<Observation>& observations);

}  // namespace tunemq::search
