/// What submitting and updating share: checking a spec, and storing it.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Resolves a spec, and makes the checks that parse_spec cannot, since they depend on the search.
/// `chosen` is the method of the experiment that the spec updates, which it keeps.
Result<SearchPlan> plan_experiment(const Spec& spec, std::optional<SearchMethod> chosen = {});

/// Records `next` as the experiment's spec and code, unless it has them already.
void update_if_changed(State& state, LoadedExperiment& experiment, event::Submission next);

}  // namespace tunemq::broker
