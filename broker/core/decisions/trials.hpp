/// The decisions in one trial's life, outside its attempts: creation, promotion and outcome.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Creates the trials of one parameter set, and returns the number of the first. `first` gives
/// their parameters and origin. A run of `confirm` is a set of one trial, with the seed in `first`.
TrialNumber create_set(State& state, LoadedExperiment& experiment, event::TrialCreated first);

/// Parts a set into the parameters that the spec or its items declare and a proposal for the rest.
[[nodiscard]] event::TrialCreated describe_set(const Experiment& experiment, Item set);

void promote(State& state, LoadedExperiment& experiment, const search::Promotion& promotion);

/// Gives a waiting or paused trial its outcome.
void finish_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  TrialState outcome, std::optional<std::string> reason = {});

/// Cancels an unfinished trial. One that is `suspended` goes on if its experiment is resumed.
void cancel_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  const std::string& reason, bool suspended);

/// Releases the trial's checkpoints but the latest `keep_last` and, with `score: best`, the one
/// that scored.
void release_old_checkpoints(State& state, LoadedExperiment& experiment, TrialNumber number);

/// Drops the trial's checkpoints and its kept folder, so that it runs again from the start.
void discard_progress(State& state, LoadedExperiment& experiment, TrialNumber number);

}  // namespace tunemq::broker
