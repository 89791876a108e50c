/// Decides which trials start, and on which agents.
#pragma once

#include <vector>

#include "broker/core/scheduling/sampling.hpp"

namespace tunemq::broker {

/// One round of placement. Higher priorities go first. Within one, the owner who uses the smallest
/// share of the fleet goes first, and of that owner's experiments the one that uses least. A free
/// slot takes a waiting trial, else a promotion, else a new trial, which is drawn only now so that
/// the sampler knows all it can.
/// Returns what to ask the samplers; place again when they have answered.
[[nodiscard]] std::vector<SampleRequest> place(State& state);

}  // namespace tunemq::broker
