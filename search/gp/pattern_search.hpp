/// Maximises a model's acquisition function, to find the most promising untried point.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// Rates a batch of valid points; higher is better, and none is below 0.
using AcquisitionFunction = std::function<std::vector<double>(std::span<const Point>)>;

/// Rates random points and mutations of `best_results`, then refines the best few by pattern
/// search. That needs no gradient, so it serves categories, steps and conditions as it does real
/// numbers.
[[nodiscard]] std::optional<Point> maximize_by_pattern_search(
    const AcquisitionFunction& acquisition, const EncodedTrials& best_results,
    ProposalRequest& request);

}  // namespace tunemq::search
