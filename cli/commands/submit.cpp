/// `tunemq submit` sends experiments to a fleet's broker, and with `--wait` follows them to their
/// ends.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/running/follower.hpp"
#include "cli/running/submission.hpp"

namespace tunemq::cli {
namespace {

class SubmitCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Send an experiment, with a snapshot of its folder, to a broker");
    submission_.describe(arguments);
    arguments.flag("--wait", wait_, "Show progress until it ends, and exit as `run` does");
    arguments.flag("--json", json_, "Print its status as JSON");
    broker_.describe(arguments);
    arguments.examples({"tunemq submit digits.yaml --broker tcp://broker:7700",
                        "tunemq submit digits.yaml --set priority=10 --wait",
                        "tunemq submit prepare.yaml tune.yaml evaluate.yaml"});
  }

  Result<int> run() override {
    const std::vector<Submission> submissions = submission_.load();
    std::optional<Interruption> interruption;
    std::optional<Follower> follower;
    const BrokerConnection connection =
        broker_.connect({.cancelled = [&] { return interruption && interruption->happened(); },
                         .on_connection =
                             [&](bool connected) {
                               if (!follower) return;
                               follower->clear();
                               announce_connection(connected);
                             }});
    const std::vector<Experiment> experiments = submission_.submit(connection.client, submissions);
    if (!wait_) return print_submitted(experiments);

    follower.emplace(experiments, broker_,
                     FollowingStyle{.quiet = submission_.quiet, .shows_ending = !json_});
    const std::optional<int> exit_status =
        follower->follow(interruption.emplace(), [](const auto&... /*unused*/) {});
    if (!exit_status) {
      say("The experiment goes on. To end it: " +
          broker_.command_line({"cancel", follower->current().name()}));
      return interruption->exit_status();
    }
    if (json_) print_statuses(experiments);
    return *exit_status;
  }

 private:
  [[nodiscard]] int print_submitted(const std::vector<Experiment>& experiments) const {
    if (!submission_.quiet) {
      say(experiments.size() > 1
              ? "To see how they stand: " + broker_.command_line({"list"})
              : "To see how it stands: " + broker_.command_line({"status", experiments[0].name()}));
    }
    if (json_) {
      print_statuses(experiments);
    } else {
      for (const Experiment& experiment : experiments) print(experiment.name());
    }
    return kExitSuccess;
  }

  SubmissionArguments submission_;
  BrokerArguments broker_;
  bool wait_ = false;
  bool json_ = false;
};

const Registration<SubmitCommand> kSubmitCommand{"submit"};

}  // namespace
}  // namespace tunemq::cli
