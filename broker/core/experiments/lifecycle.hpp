/// The decisions in an experiment's life: when it may grow, when it ends, and when it goes on.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How many more parameter sets may ever be created; absent is unlimited.
[[nodiscard]] std::optional<std::int64_t> sets_left(const Loaded& experiment);

/// Whether it holds back new trials for a moment, to see if its first ones all fail alike.
[[nodiscard]] bool awaits_first_failures(const Experiment& experiment, Seconds now);

/// Makes every decision that is due and needs no agent: concludes overdue attempts, promotes and
/// prunes paused trials, and ends the experiment if a rule says so or no work is left.
void settle(State& state, Loaded& experiment);

/// Ends the experiment now. Its unfinished trials are suspended.
void finish_experiment(State& state, Loaded& experiment, event::ExperimentFinished end);

/// Why its failures end the experiment, if they do.
[[nodiscard]] std::optional<std::string> tripped_failure_rule(const Experiment& experiment);

/// The stop rule that holds, if any. With `forgiven`, failed trials are about to run again.
[[nodiscard]] std::optional<event::ExperimentFinished> tripped_rule(const Experiment& experiment,
                                                                    Seconds now, bool forgiven);

/// Lets a paused or finished experiment run, with its suspended trials.
void resume(State& state, Loaded& experiment);

/// Whether a finished experiment would have anything to do if it were resumed.
[[nodiscard]] bool has_work(const Loaded& experiment, Seconds now);

}  // namespace tunemq::broker
