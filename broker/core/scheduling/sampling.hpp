/// Asks samplers for parameter sets. They run outside the core, and their answers come as input.
#pragma once

#include <cstdint>
#include <optional>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How many more sets the sampler may be asked for now, counting no limit on concurrency.
[[nodiscard]] std::int64_t sets_wanted(const LoadedExperiment& experiment, Seconds now);

/// Asks for up to `count` sets, unless a request is out already.
[[nodiscard]] std::optional<SampleRequest> request_samples(State& state,
                                                           LoadedExperiment& experiment,
                                                           std::int64_t count);

/// Creates trials from an answer, as far as it is still wanted.
void on_samples(State& state, const Samples& samples);

/// The sampler's side: brings `sampler` up to date with a request, and answers it.
[[nodiscard]] Samples draw_samples(std::unique_ptr<search::Sampler>& sampler,
                                   const SampleRequest& request);

}  // namespace tunemq::broker
