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

/// Releases all but the latest `keep` of the trial's checkpoints.
void keep_checkpoints(State& state, LoadedExperiment& experiment, TrialNumber number,
                      std::int64_t keep);

}  // namespace tunemq::broker
