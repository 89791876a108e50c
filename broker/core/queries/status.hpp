/// What users are told of an experiment at this moment.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// A trial that is lined up on a busy agent is shown as waiting.
[[nodiscard]] TrialState shown_state(const Trial& trial);

/// make_record, with the reason why it waits or the time that it has run.
[[nodiscard]] TrialRecord live_record(const State& state, const LoadedExperiment& experiment,
                                      const Trial& trial);

/// What follows from the experiment itself and from the agents.
[[nodiscard]] ExperimentStatus make_status(const State& state, const LoadedExperiment& experiment);

/// The whole status of any experiment in the catalog, also one that is set aside or not in memory.
/// Until it ends, the hints of its analysis are given only if the caller has `analysed` it afresh.
[[nodiscard]] ExperimentStatus status_of(const State& state, const ExperimentId& id,
                                         bool analysed = false);

[[nodiscard]] Summary make_summary(const State& state, const LoadedExperiment& experiment);

}  // namespace tunemq::broker
