/// `confirm`: once a search has ended, its leaders run again, so that their scores are measured
/// apart from the luck that made them leaders.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Whether runs of `confirm` are still to be created.
[[nodiscard]] bool wants_confirmation(const Experiment& experiment);

/// Creates those runs, or asks for the analysis that names the leaders. False if there are none.
bool confirm_leaders(State& state, LoadedExperiment& experiment);

}  // namespace tunemq::broker
