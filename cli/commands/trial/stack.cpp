/// `tunemq stack` prints the processes and stacks of a running trial.

#include "cli/arguments/experiment_command.hpp"
#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {
namespace {

class StackCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Show where a running trial is now, and leave it unharmed");
    arguments.option("TRIAL", "", trial_, "The trial's number");
    arguments.flag("--json", json_, "Print JSON");
    arguments.examples({"tunemq stack digits 7", "tunemq stack 7"});
  }

  void prepare() override { make_name_optional({&name_, &trial_}, "stack [NAME] TRIAL"); }

  int run_on(const Experiment& experiment) override {
    const TrialNumber number = find_trial(experiment, *trial_);
    const std::string text = experiment.stack(number);
    json_ ? print_json(Map{{"trial", number}, {"text", text}}) : print(split_lines(text));
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
  bool json_ = false;
};

const Registration<StackCommand> kStackCommand{"stack"};

}  // namespace
}  // namespace tunemq::cli
