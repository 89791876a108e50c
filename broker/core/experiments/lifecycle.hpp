/// The decisions in an experiment's life: when it may grow, when it ends, and when it goes on.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How many more parameter sets may ever be created; absent is unlimited.
[[nodiscard]] std::optional<std::int64_t> sets_left(const LoadedExperiment& experiment);

/// Whether it holds back new trials for a moment, to see if its first ones all fail alike.
[[nodiscard]] bool awaits_first_failures(const Experiment& experiment, Seconds now);

/// Makes every decision that is due and needs no agent: ends overdue attempts, promotes and
/// prunes paused trials, and ends the experiment if a rule says so or no work is left.
void advance_experiment(State& state, LoadedExperiment& experiment);

/// Ends the experiment now. Its unfinished trials are suspended.
void finish_experiment(State& state, LoadedExperiment& experiment, event::ExperimentFinished end);

/// Why its failures end the experiment, if they do.
[[nodiscard]] std::optional<std::string> triggered_failure_rule(const Experiment& experiment);

/// The stop rule that holds, if any. `ignore_failures` is for failed trials that will run again.
[[nodiscard]] std::optional<event::ExperimentFinished> triggered_stop_rule(
    const Experiment& experiment, Seconds now, bool ignore_failures);

/// Lets a paused or finished experiment run, with its suspended trials.
void resume(State& state, LoadedExperiment& experiment);

/// Whether a finished experiment would have anything to do if it were resumed.
[[nodiscard]] bool has_work(const LoadedExperiment& experiment, Seconds now);

}  // namespace tunemq::broker
