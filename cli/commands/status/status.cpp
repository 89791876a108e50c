/// `tunemq status` shows how one experiment stands now.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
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
    std::vector<Row> rows{
        {"Experiment", status.name},
        {"State", state_text(status)},
        {"Search", status.search + (spec.seed ? fmt::format(", seed {}", *spec.seed) : "")},
        {"Trials", fmt::format("{} ({})", describe_progress(status), describe_counts(status))},
        {"Time", format_duration(status.seconds)}};
    if (status.seconds_left && !is_finished(status.state)) {
      rows.back().back() += fmt::format(", about {} left", format_duration(*status.seconds_left));
    }
    if (status.best) rows.push_back({"Best", describe_trial(spec, *status.best)});
    if (count_of(status, TrialState::failed) > 0) {
      rows.push_back({"Errors", "see " + broker_.command_line({"errors", status.name})});
    }
    if (status.waiting) rows.push_back({"Waiting", *status.waiting});
    if (!status.running.empty()) rows.push_back({"Running"});
    print(align(std::move(rows)));
    print(running_lines(spec, status, kRunningShown));
    print(hint_lines(status));
    return kExitSuccess;
  }

  bool json_ = false;
};

const Registration<StatusCommand> kStatusCommand{"status"};

}  // namespace
}  // namespace tunemq::cli
