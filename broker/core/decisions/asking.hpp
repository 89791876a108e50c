/// Define by run: the parameters that a trial asks for, and the space that grows with them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Widens the space to hold `domain`, unless that is a constant. It fails, saying why, if the
/// method cannot serve the result.
Result<> grow_space(State& state, LoadedExperiment& experiment, const std::string& name,
                    const Domain& domain);

/// Records what a running trial has asked for and was given. An ask that cannot be stored fails the
/// trial, and one that the method cannot serve ends the experiment. The failure says which.
Result<> on_asked(State& state, LoadedExperiment& experiment, const event::TrialAsked& asked);

/// Records attributes of a running trial, or fails it if they are past a limit.
Result<> on_attrs(State& state, LoadedExperiment& experiment, const event::AttrsSet& set);

/// Fails a running trial for something that it sent, and gives the failure back.
Failure fail_for_bad_record(State& state, LoadedExperiment& experiment, TrialNumber number,
                            Failure cause);

/// The values that are ready for the parameters that the trial may ask for.
[[nodiscard]] std::vector<Proposal> proposals_for(const Trial& trial);

/// The seed from which other values are drawn. All runs of a set share it.
[[nodiscard]] std::int64_t ask_seed_of(const Experiment& experiment, const Trial& trial);

/// The parameters with which a trial of an earlier revision runs now, if they are not its own: it
/// loses those that were removed, and gets a `was` or a drawn value for those that were added.
[[nodiscard]] std::optional<Params> params_for_present_space(const Experiment& experiment,
                                                             const Trial& trial);

}  // namespace tunemq::broker
