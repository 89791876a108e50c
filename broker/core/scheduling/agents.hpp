/// Takes in what agents report, and notices when one falls silent.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Applies each new record once, in order. Records of workers that are not assigned are dropped.
void on_status(State& state, Status status);

/// Gives every agent its full time again, after a stretch in which the broker could not listen.
void restart_grace_periods(State& state);

/// Ends the attempts of silent agents. Call it after reading input, never before.
void expire_agents(State& state);

}  // namespace tunemq::broker
