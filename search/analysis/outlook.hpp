/// Guesses whether a search would still gain by going on.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "search/analysis/advice.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// Whether as many sets again are likely to gain a hundredth of what the search has gained over its
/// typical first result. Nothing where the signs are mixed. `losses` is in the order of the sets'
/// numbers, and there are `sets` sets in all.
[[nodiscard]] std::optional<bool> more_trials_pay(const Spec& spec, const Cube& cube,
                                                  const std::vector<Estimate>& losses,
                                                  std::int64_t sets);

}  // namespace tunemq::search
