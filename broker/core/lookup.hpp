/// Finds the experiment or trial that a request names. A failure says which ones there are.
#pragma once

#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// `experiment` is a name or an id. An empty one stands for the only experiment.
Result<ExperimentId> find_experiment_id(const State& state, const std::string& experiment);

/// The experiment itself, which Store::load has brought into memory.
Result<LoadedExperiment*> find_experiment(State& state, const std::string& experiment);

/// From memory if it is there, and otherwise from its summary.
[[nodiscard]] ExperimentState state_of(const State& state, const ExperimentId& id);

Result<const Trial*> find_trial(const Experiment& experiment, TrialNumber number);

}  // namespace tunemq::broker
