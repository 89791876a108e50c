/// Makes a sampler explore more when trials can be stopped early. A bad guess then costs only a few
/// steps, whereas a guess near the best set costs a whole training. Without this, nearly all steps
/// would be spent on small variations of the best set.
#pragma once

#include <vector>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// Returns random points that keep their distance from the results, for the model to choose among,
/// or none if the model should search the whole space as usual. The less that stopping saves, the
/// more often it returns none, and it always does until some trial has been stopped early.
[[nodiscard]] std::vector<Point> exploration_candidates(ProposalRequest& request,
                                                        const EncodedTrials& results);

}  // namespace tunemq::search
