/// `tunemq status` shows how one experiment stands now.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/findings.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kRunningShown = 20;

/// An experiment keeps the state `running` when its agents go, as after Ctrl-C of `run`.
std::string state_text(const ExperimentStatus& status) {
  if (status.state == ExperimentState::running && status.running.empty() && status.waiting) {
    return "unfinished, and nothing runs now";
  }
  return std::string(name_of(status.state)) + (status.reason ? ": " + *status.reason : "");
}

std::vector<Row> progress_rows(const Spec& spec, const ExperimentStatus& status) {
  std::vector<Row> rows{{"Experiment", status.name}};
  if (status.owner) rows.push_back({"Owner", *status.owner});
  rows.push_back({"State", state_text(status)});
  if (!status.after.empty()) rows.push_back({"After", join(status.after, ", ")});
  rows.push_back(
      {"Search", status.search + (spec.seed ? fmt::format(", seed {}", *spec.seed) : "")});
  if (status.revision > 1) rows.push_back({"Revision", describe_revision(status)});
  rows.push_back(
      {"Trials", fmt::format("{} ({})", describe_progress(status), describe_counts(status))});
  rows.push_back({"Time", format_duration(status.seconds)});
  if (status.seconds_left && !is_finished(status.state)) {
    rows.back().back() += fmt::format(", about {} left", format_duration(*status.seconds_left));
  }
  if (status.files_pruned) rows.push_back({"Files", "deleted by tunemq prune"});
  return rows;
}

class StatusCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Show an experiment's progress, its best trial, and why trials wait");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq status", "tunemq status digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const ExperimentStatus status = experiment.status();
    if (json_) {
      print_json(to_value(status));
      return kExitSuccess;
    }
    const Spec spec = experiment.spec();
    std::vector<Row> rows = progress_rows(spec, status);
    if (status.best) rows.push_back({"Best", describe_trial(spec, *status.best)});
    if (const auto warning = warn_of_earlier_revision(status)) rows.push_back({"", *warning});
    if (const auto recommendation = describe_recommendation(spec, status)) {
      rows.push_back({"Recommended", *recommendation});
    }
    if (status.outlook) rows.push_back({"Outlook", status.outlook->text});
    if (count_of(status, TrialState::failed) > 0) {
      rows.push_back({"Errors", "see " + broker_.command_line({"errors", status.name})});
    }
    if (status.waiting) rows.push_back({"Waiting", *status.waiting});
    if (!status.running.empty()) rows.push_back({"Running"});
    print(align(rows));
    print(running_lines(spec, status, kRunningShown));
    print(hint_lines(status));
    return kExitSuccess;
  }

  bool json_ = false;
};

const Registration<StatusCommand> kStatusCommand{"status"};

}  // namespace
}  // namespace tunemq::cli
