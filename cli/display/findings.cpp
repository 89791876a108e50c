#include "cli/display/findings.hpp"

#include <fmt/format.h>

#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kChangesShown = 3;

Lines exact_parameter_lines(const Params& params) {
  std::vector<Row> rows;
  for (const auto& [name, value] : params) rows.push_back({"  " + name, format_value(value)});
  return align(rows);
}

Lines schedule_lines(const std::vector<SchedulePhase>& schedule) {
  std::vector<Row> rows;
  rows.reserve(schedule.size());
  for (const SchedulePhase& phase : schedule) {
    rows.push_back({"  from step " + format_number(phase.step.value),
                    fmt::format("trial {}", phase.trial), describe_params(phase.params)});
  }
  return align(rows);
}

Lines rerun_lines(const Experiment& experiment, const Spec& spec, const TrialRecord& trial) {
  // No single command repeats a run whose parameters changed on the way.
  if (trial.schedule && trial.schedule->size() > 1) {
    Lines lines{"Its schedule:"};
    append(lines, schedule_lines(*trial.schedule));
    return lines;
  }
  const std::string command = experiment.rerun_command(spec, trial);
  return command.empty() ? Lines{} : Lines{"Run it again:", "  " + command};
}

/// What changed in the revisions that follow `revision`, in one line.
std::string changes_after(const ExperimentStatus& status, std::int64_t revision) {
  Lines changes;
  for (const Revision& later : status.revisions) {
    if (later.revision > revision) append(changes, later.changes);
  }
  if (changes.size() > kChangesShown + 1) {
    const auto more = static_cast<std::int64_t>(changes.size() - kChangesShown);
    changes.resize(kChangesShown);
    changes.push_back("and " + counted(more, "more change"));
  }
  return join(changes, "; ");
}

}  // namespace

Lines best_lines(const Experiment& experiment, const ExperimentStatus& status,
                 const BrokerArguments& broker) {
  const Spec spec = experiment.spec();
  const TrialRecord& best = *status.best;
  Lines lines{fmt::format("Best: trial {}, {}", best.trial, describe_scores(spec, best))};
  append(lines, exact_parameter_lines(labelled_params(spec, best)));
  if (const auto warning = warn_of_earlier_revision(status)) lines.push_back(*warning);
  if (spec.objectives.size() > 1) {
    lines.push_back(fmt::format("That is the best by {}. The Pareto front has {}: {}",
                                spec.objectives.front().metric,
                                counted(std::ssize(experiment.front()), "trial"),
                                broker.command_line({"results", experiment.name(), "--front"})));
  }
  if (const auto recommendation = describe_recommendation(spec, status)) {
    lines.push_back("Recommended: " + *recommendation);
    if (status.recommended->params != best.params) {
      const TrialRecord trial = experiment.trial(status.recommended->trial).record;
      append(lines, exact_parameter_lines(labelled_params(spec, trial)));
      append(lines, rerun_lines(experiment, spec, trial));
      return lines;
    }
  }
  append(lines, rerun_lines(experiment, spec, best));
  return lines;
}

std::optional<std::string> describe_recommendation(const Spec& spec,
                                                   const ExperimentStatus& status) {
  const std::optional<Recommendation>& recommended = status.recommended;
  if (!recommended || !status.best) return std::nullopt;
  if (recommended->error == 0 && recommended->params == status.best->params) return std::nullopt;
  return fmt::format("the parameters of trial {}; allowing for noise, expect {}",
                     recommended->trial, describe_estimate(spec, *recommended));
}

std::optional<std::string> warn_of_earlier_revision(const ExperimentStatus& status) {
  if (!status.best || status.best->revision >= status.revision) return std::nullopt;
  return fmt::format("The best trial is from an earlier revision, {} of {}. Since then: {}",
                     status.best->revision, status.revision,
                     changes_after(status, status.best->revision));
}

std::string describe_revision(const ExperimentStatus& status) {
  if (status.revisions.empty()) return std::to_string(status.revision);
  return fmt::format("{}, from trial {} on: {}", status.revision,
                     status.revisions.back().first_trial,
                     changes_after(status, status.revision - 1));
}

}  // namespace tunemq::cli
