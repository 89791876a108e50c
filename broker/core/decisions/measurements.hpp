/// The objectives `seconds`, `cpu_seconds` and `peak_memory`, which the broker measures for trials.
/// Once any trial reports one of these names, it is the program's metric, and is measured for none.
#pragma once

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// The measured objectives of a running trial whose attempt has ended well.
[[nodiscard]] Metrics measure_objectives(const Experiment& experiment, const Trial& trial,
                                         Seconds now);

/// Fails the completed trials that were given a measurement under a name that is now reported.
/// Otherwise one that printed nothing and left at once would stay the best.
void withdraw_measurements(State& state, LoadedExperiment& experiment);

}  // namespace tunemq::broker
