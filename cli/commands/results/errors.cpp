/// `tunemq errors` prints failures grouped by cause, each with a command that repeats it.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

class ErrorsCommand final : public ExperimentCommand {
  static constexpr std::size_t kLinesShown = 200;
  static constexpr std::int64_t kTrialsShown = 20;

  void describe_command(Arguments& arguments) override {
    arguments.summary("Show why trials failed, grouped by cause");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq errors", "tunemq errors digits --json"});
  }

  int run_on(const Experiment& experiment) override {
    const std::vector<ErrorGroup> groups = experiment.errors();
    const Lines set_aside = set_aside_lines(experiment.set_aside());
    if (json_) {
      print_json(to_value(groups));
      say(set_aside);
      return kExitSuccess;
    }
    if (groups.empty()) say("No trial has failed.");
    for (const ErrorGroup& group : groups) {
      if (&group != groups.data()) print("");
      print_group(experiment, group);
    }
    if (!groups.empty() && !set_aside.empty()) print("");
    print(set_aside);
    return kExitSuccess;
  }

  void print_group(const Experiment& experiment, const ErrorGroup& group) const {
    print(error_lines(group, kLinesShown));
    std::vector<std::string> numbers;
    for (const TrialNumber trial : group.trials) {
      if (std::ssize(numbers) < kTrialsShown) numbers.push_back(std::to_string(trial));
    }
    if (numbers.empty()) return;
    if (group.count > std::ssize(numbers)) numbers.emplace_back("and more");
    print(fmt::format("{}{}{}. Full output: {}", group.count == 1 ? "Trial " : "Trials ",
                      join(numbers, ", "),
                      group.agents.empty() ? "" : ", on " + join(group.agents, ", "),
                      broker_.command_line({"logs", experiment.name(), numbers.front()})));
    const std::string command =
        experiment.rerun_command(experiment.spec(), experiment.trial(group.trials.front()).record);
    if (!command.empty()) print(fmt::format("Run trial {} again:\n  {}", numbers.front(), command));
  }

  bool json_ = false;
};

const Registration<ErrorsCommand> kErrorsCommand{"errors"};

}  // namespace
}  // namespace tunemq::cli
