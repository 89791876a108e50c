/// The decisions in one trial's life, outside its attempts: creation, promotion and outcome.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Creates the trials of one parameter set, and returns the number of the first.
TrialNumber create_set(State& state, LoadedExperiment& experiment, const Params& params,
                       std::optional<std::string> key = {});

void promote(State& state, LoadedExperiment& experiment, const search::Promotion& promotion);

/// Gives a waiting or paused trial its outcome.
void finish_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  TrialState outcome);

/// Cancels an unfinished trial. One that is `suspended` goes on if its experiment is resumed.
void cancel_trial(State& state, LoadedExperiment& experiment, TrialNumber number,
                  const std::string& reason, bool suspended);

/// Releases the trial's checkpoints but the latest `keep_last` and, with `score: best`, the one
/// that scored.
void release_old_checkpoints(State& state, LoadedExperiment& experiment, TrialNumber number);

/// Drops the trial's checkpoints and its kept folder, so that it runs again from the start.
void discard_progress(State& state, LoadedExperiment& experiment, TrialNumber number);

}  // namespace tunemq::broker
