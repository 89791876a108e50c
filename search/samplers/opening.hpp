/// The first trials of a search, before there are enough results for a model of the loss.
#pragma once

#include <optional>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// The best set so far, if the search should stay near it because it began from a set in `initial`;
/// else null. Every third trial ignores the start, and once one of those beats it, all do.
[[nodiscard]] const EncodedTrial* start_to_follow(const ProposalRequest& request);

/// A step from start_to_follow or, if costs are known, a cheap point that is far from those tried.
/// Nothing if neither applies, and the method's own design should be used.
[[nodiscard]] std::optional<Point> guided_opening(ProposalRequest& request);

}  // namespace tunemq::search
