/// Recognises trials that diverged but printed a number, such as a loss of 1e9.
#pragma once

#include <deque>

#include "search/samplers/history.hpp"

namespace tunemq::search {

/// Replaces the results whose first loss lies beyond a wide gap from the others with copies that
/// have failed, which are kept in `copies`. In a model of the loss, such values would flatten all
/// the rest.
void count_huge_losses_as_failures(EncodedTrials& results, std::deque<EncodedTrial>& copies);

}  // namespace tunemq::search
