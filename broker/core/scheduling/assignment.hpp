/// Builds the message that tells an agent what it should be running.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// It is derived from the state alone, so a broker that takes over has nothing to send again.
[[nodiscard]] Assignment make_assignment(const State& state, const Agent& agent);

}  // namespace tunemq::broker
