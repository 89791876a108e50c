/// What submitting and updating share: giving an existing experiment its next spec and code.
#pragma once

#include <string>
#include <vector>

#include "broker/core/state.hpp"
#include "schemas/spec/spec_changes.hpp"

namespace tunemq::broker {

/// The lines of those changes that are of this kind or a graver one.
[[nodiscard]] std::vector<std::string> describe_changes(const std::vector<SpecChange>& changes,
                                                        SpecChange::Kind least);

/// Refuses changes that would take the meaning from the experiment's stored results.
Result<> check_amendable(const Experiment& experiment, const Spec& spec,
                         const std::vector<SpecChange>& changes);

/// Records `spec`, and the code and items in `next`, unless the experiment has them already. It
/// returns the changes to the code, a line each. Nothing is recorded if the spec cannot be planned.
Result<std::vector<std::string>> update_if_changed(State& state, LoadedExperiment& experiment,
                                                   const Spec& spec, event::Submission next);

/// With `search: external`, no sampler runs the `initial` sets, so they are created at once.
void create_initial_sets_if_external(State& state, LoadedExperiment& experiment);

}  // namespace tunemq::broker
