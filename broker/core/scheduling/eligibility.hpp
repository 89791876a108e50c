/// What a trial needs, and which agents could run it if they were idle.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

/// Whether the agent is there, takes work, and is not tied to another experiment.
[[nodiscard]] bool takes_work_of(const Agent& agent, const Experiment& experiment);

/// What the experiment requires and the agent lacks, other than amounts: "the label zone=eu".
[[nodiscard]] std::optional<std::string> missing_requirement(const Agent& agent,
                                                             const Experiment& experiment);

/// Whether the agent takes the experiment's work and meets its requirements.
[[nodiscard]] bool is_eligible(const Agent& agent, const Experiment& experiment);

/// How many workers of this demand fit in `capacity`. It stops counting at `enough`.
[[nodiscard]] std::int64_t fits_in(Capacity capacity, const Demand& demand, std::int64_t enough);

/// How many workers of this demand the eligible agents could run if they were idle, up to `enough`.
[[nodiscard]] std::int64_t count_fits(const State& state, const Experiment& experiment,
                                      const Demand& demand, std::int64_t enough);

/// Whether every trial needs the same.
[[nodiscard]] bool has_fixed_needs(const Spec& spec);

/// What a trial needs, after `fallback: cpu`. With no `params`, the least that any trial needs.
Result<Needs> needs_of(const State& state, const Experiment& experiment, const Params* params);

/// How many of its trials the connected agents could run at once.
[[nodiscard]] std::int64_t count_slots(const State& state, const Experiment& experiment);

}  // namespace tunemq::broker
