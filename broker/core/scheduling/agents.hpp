/// The broker's side of the conversation with agents.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Applies each new record once, in order. Records of workers that have no seat are dropped.
void on_status(State& state, Status status);

/// Gives every agent its full time again, after a stretch in which the broker could not listen.
void restart_grace_periods(State& state);

/// Ends the attempts of silent agents. Call it after reading input, never before.
void expire_agents(State& state);

/// What the agent should be doing. It is derived from the state, so recovery needs no outbox.
[[nodiscard]] Assignment desired(const State& state, const Agent& agent);

}  // namespace tunemq::broker
