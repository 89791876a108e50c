/// `tunemq logs` prints the output of one trial.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/arguments/trial_arguments.hpp"
#include "cli/display/terminal.hpp"

namespace tunemq::cli {
namespace {

class LogsCommand final : public ExperimentCommand {
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20U;

  void describe_command(Arguments& arguments) override {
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
    std::string pending;  // Only whole lines are printed: a piece may end in mid-character.
    for (const std::string& piece : experiment.log(number, follow_, worker_.choice())) {
      silent = false;
      pending += piece;
      const std::size_t whole =
          pending.size() > kLongestLine ? pending.size() : pending.rfind('\n') + 1;
      print(split_lines(pending.substr(0, whole)));
      pending.erase(0, whole);
    }
    print(split_lines(pending));
    if (silent) say(fmt::format("Trial {} has printed nothing.", number));
    return kExitSuccess;
  }

  std::optional<std::string> trial_;
  WorkerArguments worker_;
  bool follow_ = false;
};

const Registration<LogsCommand> kLogsCommand{"logs"};

}  // namespace
}  // namespace tunemq::cli
