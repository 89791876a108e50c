/// The first trials of a search, before there are enough results for a model of the loss.
#pragma once

#include <optional>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// The best set so far, if the search should stay near it because it began from a set in `initial`;
/// else null. Every third trial ignores the start, and once one of those beats it, all do.
[[nodiscard]] const EncodedTrial* start_to_follow(const ProposalRequest& request);

/// The point with each number at its median, and each name drawn at random; nothing if it has been
/// tried. Ranges are usually drawn around good values, so this is the best guess before any result.
[[nodiscard]] std::optional<Point> middle_of_space(ProposalRequest& request);

/// A step from start_to_follow or, if costs are known, a cheap point that is far from those tried.
/// Nothing if neither applies, and the method's own design should be used.
[[nodiscard]] std::optional<Point> guided_opening(ProposalRequest& request);

}  // namespace tunemq::search
