/// Makes a sampler explore more when trials can be stopped early. Then a poor guess costs a few
/// steps, and a safe one a whole training. A sampler that always played safe would spend nearly all
/// steps on small variations of its best set.
#pragma once

#include <vector>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// Some random untried points, of which the model is to pick one; or none, if it should search
/// freely. It searches freely just often enough for both kinds of trial to use about equally many
/// steps, and always until a trial has been stopped.
[[nodiscard]] std::vector<Point> exploration_candidates(ProposalRequest& request,
                                                        const EncodedTrials& results);

}  // namespace tunemq::search
