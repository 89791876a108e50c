/// Finds the untried point that a model likes best.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// Rates a batch of settled points; higher is better, and none is below 0.
using Merit = std::function<std::vector<double>(std::span<const Point>)>;

/// Rates random points and mutations of `leaders`, then refines the best few by pattern search.
/// That needs no gradient, so it serves names, steps and conditions as it does real numbers.
[[nodiscard]] std::optional<Point> climb(const Merit& merit, const EvidenceList& leaders,
                                         Request& request);

}  // namespace tunemq::search
