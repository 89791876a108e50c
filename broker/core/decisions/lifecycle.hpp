/// The decisions in an experiment's life: when it may grow, when it ends, and when it goes on.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How many more parameter sets may ever be created; absent is unlimited.
[[nodiscard]] std::optional<std::int64_t> sets_left(const LoadedExperiment& experiment);

/// Whether its trials may start now.
[[nodiscard]] bool may_start_trials(const State& state, const Experiment& experiment);

/// Makes every decision that is due and needs no agent: ends overdue attempts, promotes and
/// prunes paused trials, and ends the experiment if a rule says so or no work is left.
void advance_experiment(State& state, LoadedExperiment& experiment);

/// Does one slice of the work that is too much for one turn: ending the experiment, or running its
/// trials again. Says whether more is left. Call it once a turn.
bool continue_long_work(State& state, LoadedExperiment& experiment);

/// Ends the experiment, and suspends its unfinished trials. If those are more than one slice, it is
/// busy until continue_long_work has come to the last.
void finish_experiment(State& state, LoadedExperiment& experiment, event::ExperimentFinished end);

/// Whether a finished experiment would have anything to do if it were resumed.
[[nodiscard]] bool has_work(const LoadedExperiment& experiment, Seconds now);

}  // namespace tunemq::broker
