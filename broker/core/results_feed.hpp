/// The feed of results across all experiments, which other services read. See docs/streams.md.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Queues a record for the feed, if `change` is a result. It has been applied to `experiment`.
void publish(State& state, const Experiment& experiment, const event::Change& change);

}  // namespace tunemq::broker
