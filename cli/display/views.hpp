/// Turns statuses, trials and errors into lines for people. The commands that show them share
/// these.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/arguments/broker_arguments.hpp"
#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::cli {

using Lines = std::vector<std::string>;

[[nodiscard]] std::int64_t count_of(const ExperimentStatus& status, TrialState state);
[[nodiscard]] std::int64_t finished_trials(const ExperimentStatus& status);

/// `42/100`, or `42` where no total is known.
[[nodiscard]] std::string describe_progress(const ExperimentStatus& status);
/// `12 completed, 28 pruned, 2 running`.
[[nodiscard]] std::string describe_counts(const ExperimentStatus& status);
/// `digits is paused at 42/100 trials (40 completed, 2 running)`.
[[nodiscard]] std::string describe_state(const ExperimentStatus& status);
/// A value for a table: a float has six digits, and a long text is cut.
[[nodiscard]] std::string brief_value(const Value& value);
/// `lr=0.01 optimizer=adam`.
[[nodiscard]] std::string describe_params(const Params& params);
/// `val_loss=0.12`, for each objective that the trial has reported.
[[nodiscard]] std::string describe_scores(const Spec& spec, const TrialRecord& trial);
/// `trial 7: val_loss=0.12  lr=0.01 optimizer=adam`.
[[nodiscard]] std::string describe_trial(const Spec& spec, const TrialRecord& trial);
/// `NameError: name 'epochs' is not defined`.
[[nodiscard]] std::string describe_error(const TrialError& error);

/// At most `limit` of the running trials, aligned, and a count of the rest.
[[nodiscard]] Lines running_lines(const Spec& spec, const ExperimentStatus& status,
                                  std::size_t limit);
/// The count, the cause, and at most `limit` lines of where it happened.
[[nodiscard]] Lines error_lines(const ErrorGroup& group, std::size_t limit);
/// The best trial's exact parameters, and the command that runs it again.
[[nodiscard]] Lines best_lines(const Experiment& experiment, const TrialRecord& best,
                               const BrokerArguments& broker);

[[nodiscard]] Lines hint_lines(const ExperimentStatus& status);

}  // namespace tunemq::cli
