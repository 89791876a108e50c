/// `tunemq update` changes those keys of a stored spec that may change while it runs.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq::cli {
namespace {

class UpdateCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Change an experiment's budgets, priority, resources or watchdogs");
    arguments.option("--trials", "N", trials_, "The new count of trials, or `unlimited`");
    arguments.option("--set", "KEY=VALUE", assignments_, "Set a spec key by its dotted path");
    arguments.examples({"tunemq update digits --trials 200",
                        "tunemq update digits --set priority=5 --set stop.time=2h"});
  }

  void prepare() override {
    if (trials_) assignments_.push_back("trials=" + *trials_);
    if (assignments_.empty()) throw InvalidError("say what to change, with --trials or --set");
    changes_ = value_or_throw(parse_changes(assignments_));
  }

  int run_on(const Experiment& experiment) override {
    say(describe_state(experiment.update(changes_)));
    return kExitSuccess;
  }

  std::optional<std::string> trials_;
  std::vector<std::string> assignments_;
  Map changes_;
};

const Registration<UpdateCommand> kUpdateCommand{"update"};

}  // namespace
}  // namespace tunemq::cli
