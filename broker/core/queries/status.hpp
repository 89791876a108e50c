/// What users are told of an experiment at this moment.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// make_record, with the reason why it waits or the time that it has run.
[[nodiscard]] TrialRecord live_record(const State& state, const LoadedExperiment& experiment,
                                      const Trial& trial);

[[nodiscard]] ExperimentStatus make_status(const State& state, const LoadedExperiment& experiment);

[[nodiscard]] Summary make_summary(const State& state, const LoadedExperiment& experiment);

}  // namespace tunemq::broker
