/// What `tunemq try` ends with: each report and its source, the hints, and the score or the error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/foreground/foreground_group.hpp"
#include "cli/foreground/trial_choice.hpp"

namespace tunemq::cli {

struct TrialSummary {
  TrialRecord record;  ///< As an experiment would have stored it.
  std::vector<TracedReport> reports;
  std::vector<std::string> hints;
  Params asked;  ///< Those of the record's parameters that it asked for.
};

/// Judges the trial as a broker does, so one with no score or a score of NaN has failed.
[[nodiscard]] TrialSummary summarize_trial(const ChosenTrial& trial, GroupOutcome outcome);

[[nodiscard]] std::vector<std::string> summary_lines(const Spec& spec, const TrialSummary& summary);
/// The trial's record, with `reports` and `hints` added.
[[nodiscard]] Value summary_json(const TrialSummary& summary);

}  // namespace tunemq::cli
