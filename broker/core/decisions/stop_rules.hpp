/// The rules that end an experiment before its last trial.
#pragma once

#include <optional>
#include <string>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Whether it holds back new trials for a moment, to see if its first ones all fail alike.
[[nodiscard]] bool awaits_first_failures(const Experiment& experiment, Seconds now);

/// Why its failures end the experiment, if they do.
[[nodiscard]] std::optional<std::string> triggered_failure_rule(const Experiment& experiment);

/// The stop rule that holds, if any. `ignore_failures` is for failed trials that will run again.
[[nodiscard]] std::optional<event::ExperimentFinished> triggered_stop_rule(
    const Experiment& experiment, Seconds now, bool ignore_failures);

/// Ends for a reason other than failures. It still fails if a job did, or if no trial completed.
[[nodiscard]] event::ExperimentFinished ordinary_end(const Experiment& experiment,
                                                     const std::string& reason);

}  // namespace tunemq::broker
