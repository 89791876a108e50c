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
    if (json_) {
      print_json(to_value(groups));
      return kExitSuccess;
    }
    if (groups.empty()) say("No trial has failed.");
    for (const ErrorGroup& group : groups) {
      if (&group != groups.data()) print("");
      print(error_lines(group, kLinesShown));
      std::vector<std::string> numbers;
      for (const TrialNumber trial : group.trials) {
        if (std::ssize(numbers) < kTrialsShown) numbers.push_back(std::to_string(trial));
      }
      if (numbers.empty()) continue;
      if (group.count > std::ssize(numbers)) numbers.emplace_back("and more");
      print(fmt::format("{}{}. Full output: {}", group.count == 1 ? "Trial " : "Trials ",
                        join(numbers, ", "),
                        broker_.command_line({"logs", experiment.name(), numbers.front()})));
      const std::string command = experiment.rerun_command(
          experiment.spec(), experiment.trial(group.trials.front()).record);
      if (!command.empty())
        print(fmt::format("Run trial {} again:\n  {}", numbers.front(), command));
    }
    return kExitSuccess;
  }

  bool json_ = false;
};

const Registration<ErrorsCommand> kErrorsCommand{"errors"};

}  // namespace
}  // namespace tunemq::cli
