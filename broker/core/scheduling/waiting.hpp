/// The one place that explains why work waits.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Why a waiting trial has not started; with no `trial`, why no new one does.
[[nodiscard]] std::string why_waiting(const State& state, const LoadedExperiment& experiment,
                                      const Trial* trial);

/// Why no more trials run at once than `plan.concurrency`, which is set.
[[nodiscard]] std::string why_limited(const Experiment& experiment);

/// Whether there are agents, and yet nothing of the experiment runs or ever could on them.
[[nodiscard]] bool is_unplaceable(const State& state, const LoadedExperiment& experiment);

}  // namespace tunemq::broker
