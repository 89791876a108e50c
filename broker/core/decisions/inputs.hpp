/// `after`: an experiment waits for others, and gets their outputs as its inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// What the experiment would hand on now.
[[nodiscard]] Input output_of(const Experiment& experiment);

/// Refuses an `after` that names an unknown experiment, or that leads back to the spec's own name.
Result<> check_after(const State& state, const Spec& spec);

/// Records the inputs once all have completed. Says why not, if one of them never will.
[[nodiscard]] std::optional<std::string> resolve_inputs(State& state, LoadedExperiment& experiment);

/// The names under `after` that have yet to complete.
[[nodiscard]] std::vector<std::string> awaited_inputs(const State& state,
                                                      const Experiment& experiment);

/// The name of an input that is no longer what it was, or that rests on such a one itself.
[[nodiscard]] std::optional<std::string> changed_input(const State& state,
                                                       const std::vector<Input>& inputs);

/// The name of an unfinished experiment that needs this one's outputs.
[[nodiscard]] std::optional<std::string> find_dependent(const State& state, const ExperimentId& id);

}  // namespace tunemq::broker
