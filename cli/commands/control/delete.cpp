/// `tunemq delete` removes an experiment and all that is stored of it.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"

namespace tunemq::cli {
namespace {

class DeleteCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Cancel an experiment, and delete its results, logs and files for good");
    arguments.examples({"tunemq delete digits"});
  }

  void prepare() override {
    if (name_.value_or("").empty()) throw InvalidError("name the experiment to delete");
  }

  int run_on(const Experiment& experiment) override {
    experiment.remove();
    say("Deleted " + experiment.name());
    return kExitSuccess;
  }
};

const Registration<DeleteCommand> kDeleteCommand{"delete"};

}  // namespace
}  // namespace tunemq::cli
