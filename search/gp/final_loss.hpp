/// Estimates how a trial that was stopped early would have ended.
#pragma once

#include "search/samplers/history.hpp"

namespace tunemq::search {

/// The first loss that `stopped` would have had at its last step. It ends no better than its trend
/// says, and at least as far behind the best completed trial as it was when it stopped. `completed`
/// is not empty.
[[nodiscard]] double estimate_final_loss(const EncodedTrial& stopped,
                                         const EncodedTrials& completed);

}  // namespace tunemq::search
