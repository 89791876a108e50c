/// Turns statuses, trials and errors into lines for people. The commands that show them share
/// these.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/table.hpp"
#include "client/tables/trial_columns.hpp"
#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::cli {

using Lines = std::vector<std::string>;
void append(Lines& lines, const Lines& more);

[[nodiscard]] std::int64_t count_of(const ExperimentStatus& status, TrialState state);
[[nodiscard]] std::int64_t finished_trials(const ExperimentStatus& status);
/// The score by which a trial is ranked: with `repeats`, the mean of its set.
[[nodiscard]] std::optional<double> ranking_score(const TrialRecord& trial);

/// `42/100`, or `42` where no total is known.
[[nodiscard]] std::string describe_progress(const ExperimentStatus& status);
/// `12 completed, 28 pruned, 2 running`.
[[nodiscard]] std::string describe_counts(const ExperimentStatus& status);
/// `digits is paused at 42/100 trials (40 completed, 2 running)`.
[[nodiscard]] std::string describe_state(const ExperimentStatus& status);
/// A value for a table: a float has six digits, and a long text is cut.
[[nodiscard]] std::string brief_value(const Value& value);
/// The same, but empty for null.
[[nodiscard]] std::string table_cell(const Value& value);
/// A trial's parameters, in which a number that was written as a label, such as `007`, is that
/// text.
[[nodiscard]] Params labelled_params(const Spec& spec, const TrialRecord& trial);
/// `lr=0.01 optimizer=adam`.
[[nodiscard]] std::string describe_params(const Params& params);
/// `val_loss=0.12`, for each objective that the trial has reported.
[[nodiscard]] std::string describe_scores(const Spec& spec, const TrialRecord& trial);
/// `val_loss=0.12 +/- 0.01`, or without the standard error if there is no sign of noise.
[[nodiscard]] std::string describe_estimate(const Spec& spec, const Recommendation& recommended);
/// `trial 7: val_loss=0.12  lr=0.01 optimizer=adam`.
[[nodiscard]] std::string describe_trial(const Spec& spec, const TrialRecord& trial);
/// `14:03:59` for a time of today, and otherwise `2026-03-01T14:03:59`.
[[nodiscard]] std::string local_time(Seconds unix_time);
/// `2h ago`.
[[nodiscard]] std::string describe_age(Seconds unix_time);

/// At most `limit` of the running trials, aligned, and a count of the rest.
[[nodiscard]] Lines running_lines(const Spec& spec, const ExperimentStatus& status,
                                  std::size_t limit);
/// The count, the cause, and at most `limit` lines of where it happened.
[[nodiscard]] Lines error_lines(const ErrorGroup& group, std::size_t limit);
/// A line for each agent that gets no trials of some experiment for now.
[[nodiscard]] Lines set_aside_lines(const std::vector<SetAside>& agents);
[[nodiscard]] Lines hint_lines(const ExperimentStatus& status);

}  // namespace tunemq::cli
