/// The decisions during one attempt at a trial: verdicts on its reports, and what its end means.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Whether a report from the running trial still counts.
[[nodiscard]] bool takes_reports(const Trial& trial);

/// Refuses a report with which the trial would have more metrics than its record can hold.
Result<> check_metric_count(const Trial& trial, const Metrics& reported);

/// Records a report, and the verdict if it has reached a rung.
void on_report(State& state, LoadedExperiment& experiment, TrialNumber number,
               const WorkerReported& report, std::optional<std::string> key = {});

/// Ends the running attempt if the workers that have ended decide it.
void end_attempt_if_decided(State& state, LoadedExperiment& experiment, TrialNumber number);

/// Ends the running attempt, and then retries, pauses or finishes the trial.
void end_attempt(State& state, LoadedExperiment& experiment, TrialNumber number, WorkerEnded end);

/// Takes a running trial back from its agents, at no cost in retries.
void interrupt_trial(State& state, LoadedExperiment& experiment, TrialNumber number);

}  // namespace tunemq::broker
