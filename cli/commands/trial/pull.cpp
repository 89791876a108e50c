/// `tunemq pull` copies one trial's artifacts or checkpoint into a folder.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/codec/json.hpp"

namespace tunemq::cli {
namespace {

Step parse_step(const std::string& word) {
  const Result<Value> value = parse_json(word);
  if (const auto number = value ? value->number() : std::nullopt) return {*number};
  throw InvalidError(fmt::format("--step takes a number, got '{}'", word));
}

class PullCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("Copy a trial's artifacts, or its checkpoint, into a folder");
    arguments.option("TRIAL", "", trial_, kTrialHelp);
    arguments.option("FOLDER", "", folder_, "Where to put them; made if it is missing");
    arguments.flag("--checkpoint", checkpoint_,
                   "The checkpoint that earned its score, in place of artifacts");
    arguments.option("--step", "N", step_word_,
                     "The checkpoint of this step, in place of artifacts");
    worker_.describe(arguments);
    arguments.examples({"tunemq pull digits 7 out", "tunemq pull best model --checkpoint",
                        "tunemq pull 7 model --step 9"});
  }

  void prepare() override {
    make_name_optional({&name_, &trial_, &folder_}, "pull [NAME] TRIAL FOLDER");
    if (step_word_) step_ = parse_step(*step_word_);
    if ((checkpoint_ || step_) && (worker_.attempt || worker_.rank)) {
      throw InvalidError("--attempt and --rank choose among artifacts, not among checkpoints");
    }
  }

  int run_on(const Experiment& experiment) override {
    const TrialNumber number = find_trial(experiment, *trial_);
    const std::string trial = fmt::format("trial {}", number);
    if (checkpoint_ || step_) {
      if (step_) experiment.pull_checkpoint(number, *folder_, *step_);
      const auto step = step_ ? step_ : experiment.pull_checkpoint(number, *folder_);
      if (!step)
        throw NotFoundError(
            fmt::format("no checkpoint of {} is kept; without --checkpoint, pull copies what it "
                        "saved in its own folder",
                        trial));
      say(fmt::format("Copied the checkpoint of {} at step {} to {}", trial, step->value,
                      *folder_));
    } else if (experiment.pull_artifacts(number, *folder_, worker_.choice())) {
      say(fmt::format("Copied the artifacts of {} to {}", trial, *folder_));
    } else {
      const bool has_checkpoint = !experiment.trial(number).checkpoints.empty();
      throw NotFoundError(
          fmt::format("{} has no artifacts, which are the files that it leaves in "
                      "$TUNEMQ_TRIAL_DIR when it ends{}",
                      trial, has_checkpoint ? "; --checkpoint pulls its checkpoint" : ""));
    }
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
  std::optional<std::string> folder_;
  WorkerArguments worker_;
  bool checkpoint_ = false;
  std::optional<std::string> step_word_;
  std::optional<Step> step_;
};

const Registration<PullCommand> kPullCommand{"pull"};

}  // namespace
}  // namespace tunemq::cli
