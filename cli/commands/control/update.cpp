/// `tunemq update` changes keys of a stored spec, also while the experiment runs.

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/findings.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/import/inline_values.hpp"
#include "schemas/spec/spec_text.hpp"

namespace tunemq::cli {
namespace {

class UpdateCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Change an experiment's budgets, priority, resources, watchdogs or space");
    arguments.option("--trials", "N", trials_, "The new count of trials, or `unlimited`");
    arguments.option("--set", "KEY=VALUE", assignments_, "Set a spec key by its dotted path");
    arguments.examples({"tunemq update digits --trials 200",
                        "tunemq update digits --set priority=5 --set stop.time=2h",
                        "tunemq update digits --set 'params.lr=loguniform(1e-6,1)'"});
  }

  void prepare() override {
    if (trials_) assignments_.push_back("trials=" + *trials_);
    if (assignments_.empty()) throw InvalidError("say what to change, with --trials or --set");
    changes_ = value_or_throw(parse_changes(assignments_));
    // This command has no `-p`, so a parameter is read here as it is there: `1,2` is a choice.
    for (const std::string& word : assignments_) {
      const auto [path, text] = value_or_throw(formats::split_assignment(word));
      if (!path.starts_with("params.")) continue;
      const Result<Value> parameter = formats::read_inline_parameter(text);
      if (!parameter) throw InvalidError(path + ": " + parameter.failure().message);
      changes_.set(path, *parameter);
    }
  }

  int run_on(const Experiment& experiment) override {
    const std::int64_t revision = experiment.progress().revision;
    const ExperimentStatus status = experiment.update(changes_);
    if (status.revision != revision) say("Revision " + describe_revision(status));
    say(describe_state(status));
    return kExitSuccess;
  }

  std::optional<std::string> trials_;
  std::vector<std::string> assignments_;
  Map changes_;
};

const Registration<UpdateCommand> kUpdateCommand{"update"};

}  // namespace
}  // namespace tunemq::cli
