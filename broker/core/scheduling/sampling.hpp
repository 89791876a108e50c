/// Asks samplers for parameter sets. They run outside the core, and their answers come as input.
#pragma once

#include <cstdint>
#include <optional>

#include "broker/core/scheduling/set_source.hpp"
#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How many more sets the sampler may be asked for now, counting no limit on concurrency.
[[nodiscard]] std::int64_t sets_wanted(const LoadedExperiment& experiment, Seconds now);

/// Whether the experiment runs, and cannot yet say how many trials it has left.
[[nodiscard]] bool is_counting(const Experiment& experiment);

/// Asks for up to `count` sets, unless a request is out already. A sampler that lacks more than a
/// slice of the history is only sent the next slice, and is asked again once it has answered.
[[nodiscard]] std::optional<SampleRequest> request_samples(State& state,
                                                           LoadedExperiment& experiment,
                                                           std::int64_t count);

/// Creates trials from an answer, as far as it is still wanted.
void on_samples(State& state, const Samples& samples);

}  // namespace tunemq::broker
