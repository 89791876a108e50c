/// `tunemq resume` undoes `pause` or `cancel`.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {
namespace {

class ResumeCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Let a paused or cancelled experiment go on");
    arguments.examples({"tunemq resume digits"});
  }

  int run_on(const Experiment& experiment) override {
    experiment.resume();
    say(describe_state(experiment.progress()));
    return kExitSuccess;
  }
};

const Registration<ResumeCommand> kResumeCommand{"resume"};

}  // namespace
}  // namespace tunemq::cli
