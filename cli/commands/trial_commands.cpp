/// `logs`, `stack` and `pull`: a look at one trial.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::cli {
namespace {

constexpr const char* kTrialHelp = "The trial's number, or `best`";

/// Arguments fill from the left, so where NAME was left out each word sits one place too early.
void make_name_optional(const std::vector<std::optional<std::string>*>& places,
                        const std::string& usage) {
  if (!*places.back()) {
    for (std::size_t index = places.size() - 1; index > 0; --index) {
      *places[index] = std::exchange(*places[index - 1], std::nullopt);
    }
  }
  if (!*places.back()) throw InvalidError("usage: tunemq " + usage);
}

struct WorkerArguments {
  void describe(Arguments& arguments) {
    arguments.option("--attempt", "N", attempt, "Only this attempt, from 1");
    arguments.option("--rank", "N", rank, "Of a trial with several workers, this one (default: 0)");
  }
  [[nodiscard]] WorkerChoice choice() const { return {attempt, rank.value_or(0)}; }

  std::optional<std::int64_t> attempt;
  std::optional<std::int64_t> rank;
};

class Logs final : public ExperimentCommand {
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20U;

  void describe_own(Arguments& arguments) override {
    arguments.summary("Print a trial's stdout and stderr");
    arguments.option("TRIAL", "", trial_, kTrialHelp);
    arguments.flag("-f,--follow", follow_, "Keep printing until the trial has ended");
    worker_.describe(arguments);
    arguments.examples({"tunemq logs digits 7", "tunemq logs best", "tunemq logs 12 --follow"});
  }

  void prepare() override {
    make_name_optional({&name_, &trial_}, "logs [NAME] TRIAL");
    if (follow_) options_.on_connection = announce_connection;
  }

  int run_on(const Experiment& experiment) override {
    const TrialNumber number = find_trial(experiment, *trial_);
    bool silent = true;
    std::string pending;  // A piece may end inside a character, and a line does not.
    for (const std::string& piece : experiment.log(number, follow_, worker_.choice())) {
      silent = false;
      pending += piece;
      const std::size_t whole =
          pending.size() > kLongestLine ? pending.size() : pending.rfind('\n') + 1;
      print(split_lines(pending.substr(0, whole)));
      pending.erase(0, whole);
    }
    print(split_lines(pending));
    if (silent) say("Trial " + std::to_string(number) + " has printed nothing.");
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
  WorkerArguments worker_;
  bool follow_ = false;
};

class Stack final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Show where a running trial is now, and leave it unharmed");
    arguments.option("TRIAL", "", trial_, "The trial's number");
    arguments.examples({"tunemq stack digits 7", "tunemq stack 7"});
  }

  void prepare() override { make_name_optional({&name_, &trial_}, "stack [NAME] TRIAL"); }

  int run_on(const Experiment& experiment) override {
    print(split_lines(experiment.stack(find_trial(experiment, *trial_))));
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
};

class Pull final : public ExperimentCommand {
  void describe_own(Arguments& arguments) override {
    arguments.summary("Copy a trial's artifacts, or its checkpoint, into a folder");
    arguments.option("TRIAL", "", trial_, kTrialHelp);
    arguments.option("FOLDER", "", folder_, "Where to put them; made if it is missing");
    arguments.flag("--checkpoint", checkpoint_, "Its latest checkpoint, in place of artifacts");
    worker_.describe(arguments);
    arguments.examples({"tunemq pull digits 7 out", "tunemq pull best model --checkpoint"});
  }

  void prepare() override {
    make_name_optional({&name_, &trial_, &folder_}, "pull [NAME] TRIAL FOLDER");
    if (checkpoint_ && (worker_.attempt || worker_.rank)) {
      throw InvalidError("--attempt and --rank choose among artifacts, not among checkpoints");
    }
  }

  int run_on(const Experiment& experiment) override {
    const TrialNumber number = find_trial(experiment, *trial_);
    const std::string trial = "trial " + std::to_string(number);
    if (checkpoint_) {
      const auto step = experiment.pull_checkpoint(number, *folder_);
      if (!step) throw NotFoundError("no checkpoint of " + trial + " is kept");
      say("Copied the checkpoint of " + trial + " at step " + format_number(step->value) + " to " +
          *folder_);
    } else if (experiment.pull_artifacts(number, *folder_, worker_.choice())) {
      say("Copied the artifacts of " + trial + " to " + *folder_);
    } else {
      const bool has_checkpoint = !experiment.trial(number).checkpoints.empty();
      throw NotFoundError(trial + " has no artifacts, which are the files that it leaves in " +
                          "$TUNEMQ_TRIAL_DIR when it ends" +
                          (has_checkpoint ? "; --checkpoint pulls its checkpoint" : ""));
    }
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
  std::optional<std::string> folder_;
  WorkerArguments worker_;
  bool checkpoint_ = false;
};

const Registration<Logs> kLogs{"logs"};
const Registration<Stack> kStack{"stack"};
const Registration<Pull> kPull{"pull"};

}  // namespace
}  // namespace tunemq::cli
