/// The decisions in one trial's life: its creation, verdicts, retries and outcome.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Creates the trials of one parameter set, and returns the number of the first.
TrialNumber create_set(State& state, Loaded& experiment, const Params& params,
                       std::optional<std::string> key = {});

/// Whether a report from the running trial still counts.
[[nodiscard]] bool takes_reports(const Trial& trial);

/// Records a report, and the verdict if it has reached a rung.
void on_report(State& state, Loaded& experiment, TrialNumber number, const WorkerReported& report,
               std::optional<std::string> key = {});

/// Ends the running attempt if the workers that have ended decide it.
void conclude_if_due(State& state, Loaded& experiment, TrialNumber number);

/// Ends the running attempt, and then retries, pauses or finishes the trial.
void conclude(State& state, Loaded& experiment, TrialNumber number, WorkerEnded end);

void promote(State& state, Loaded& experiment, const search::Promotion& promotion);

/// Gives a waiting or paused trial its outcome.
void finish_trial(State& state, Loaded& experiment, TrialNumber number, TrialState outcome);

/// Cancels an unfinished trial. One that is `suspended` goes on if its experiment is resumed.
void cancel_trial(State& state, Loaded& experiment, TrialNumber number, const std::string& reason,
                  bool suspended);

/// Takes a running trial back from its agents, at no cost in retries.
void interrupt(State& state, Loaded& experiment, TrialNumber number);

/// Releases all but the latest `keep` of the trial's checkpoints.
void keep_checkpoints(State& state, Loaded& experiment, TrialNumber number, std::int64_t keep);

}  // namespace tunemq::broker
