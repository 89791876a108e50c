/// What submitting and updating share: checking a spec, and storing it.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// The checks that parse_spec cannot make, since they depend on the search.
Result<> check_runnable(const Spec& spec);

/// Records `next` as the experiment's spec and code, unless it has them already.
void update_if_changed(State& state, LoadedExperiment& experiment, event::Submission next);

}  // namespace tunemq::broker
