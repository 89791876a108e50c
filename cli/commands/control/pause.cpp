/// `tunemq pause` keeps an experiment from starting more trials.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {
namespace {

class PauseCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Start no more trials of an experiment; those running go on");
    arguments.examples({"tunemq pause digits"});
  }

  int run_on(const Experiment& experiment) override {
    experiment.pause();
    say(describe_state(experiment.progress()));
    return kExitSuccess;
  }
};

const Registration<PauseCommand> kPauseCommand{"pause"};

}  // namespace
}  // namespace tunemq::cli
