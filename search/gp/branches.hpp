/// Gives each branch of a conditional space a fair try. A model with many parameters is often the
/// worst until it is tuned, and a search that follows the best results would never tune it.
#pragma once

#include <cstddef>
#include <optional>

#include "search/samplers/strategy.hpp"

namespace tunemq::search {

/// An axis that is active just in the branch in which this trial should search. Nothing if it is
/// not such a trial's turn, or if every branch but the best set's has had trials enough for its
/// number of parameters.
[[nodiscard]] std::optional<std::size_t> neglected_branch(const ProposalRequest& request,
                                                          const EncodedTrials& results);

}  // namespace tunemq::search
