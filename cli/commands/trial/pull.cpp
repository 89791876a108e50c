/// `tunemq pull` copies one trial's artifacts or checkpoint, or all trials' artifacts, into a
/// folder.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"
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
    arguments.summary("Copy a trial's artifacts or checkpoint, or all artifacts, into a folder");
    arguments.option("TRIAL", "", trial_, kTrialHelp);
    arguments.option("FOLDER", "", folder_, "Where to put them; with `all`, trial N gets FOLDER/N");
    arguments.flag("--checkpoint", checkpoint_,
                   "The checkpoint that earned its score, in place of artifacts");
    arguments.option("--step", "N", step_word_,
                     "The checkpoint of this step, in place of artifacts");
    worker_.describe(arguments);
    all_.describe(arguments);
    arguments.examples({"tunemq pull digits 7 out", "tunemq pull best model --checkpoint",
                        "tunemq pull 7 model --step 9",
                        "tunemq pull convert all out --state completed"});
  }

  void prepare() override {
    make_name_optional({&name_, &trial_, &folder_}, "pull [NAME] NUMBER|best|all FOLDER");
    filter_ = all_.filter(*trial_, worker_);
    if (step_word_) step_ = parse_step(*step_word_);
    if ((checkpoint_ || step_) && filter_) {
      throw InvalidError("`all` copies artifacts; for a checkpoint, name one trial");
    }
    if ((checkpoint_ || step_) && (worker_.attempt || worker_.rank)) {
      throw InvalidError("--attempt and --rank choose among artifacts, not among checkpoints");
    }
  }

  int run_on(const Experiment& experiment) override {
    try {
      filter_ ? pull_all(experiment) : pull_one(experiment);
    } catch (const NotFoundError&) {
      check_files_not_pruned(experiment);
      throw;
    }
    return kExitSuccess;
  }

  void pull_all(const Experiment& experiment) const {
    const std::int64_t copied = experiment.pull_all_artifacts(*folder_, *filter_);
    if (copied == 0) {
      throw NotFoundError(fmt::format(
          "no {}trial of '{}' has artifacts, which are the files that a trial leaves in "
          "$TUNEMQ_TRIAL_DIR when it ends",
          filter_->states.empty() ? "" : "such ", experiment.name()));
    }
    warn_of_pruned_files(experiment);
    say(fmt::format("Copied the artifacts of {} to {}", counted(copied, "trial"), *folder_));
  }

  void pull_one(const Experiment& experiment) const {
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
  }

  std::optional<std::string> trial_;
  std::optional<std::string> folder_;
  WorkerArguments worker_;
  AllTrialsArguments all_;
  std::optional<TrialFilter> filter_;
  bool checkpoint_ = false;
  std::optional<std::string> step_word_;
  std::optional<Step> step_;
};

const Registration<PullCommand> kPullCommand{"pull"};

}  // namespace
}  // namespace tunemq::cli
