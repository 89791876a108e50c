/// `tunemq submit` sends an experiment to a fleet's broker, and with `--wait` follows it to its
/// end.

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/progress.hpp"
#include "cli/display/terminal.hpp"
#include "cli/submission.hpp"
#include "schemas/codec/codec.hpp"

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
                        "tunemq submit digits.yaml --set priority=10 --wait"});
  }

  Result<int> run() override {
    const Spec spec = submission_.load();
    std::optional<Interruption> interruption;
    std::optional<ProgressDisplay> display;
    const BrokerConnection connection =
        broker_.connect({.cancelled = [&] { return interruption && interruption->happened(); },
                         .on_connection =
                             [&](bool connected) {
                               if (!display) return;
                               display->clear();
                               announce_connection(connected);
                             }});
    const Experiment experiment = connection.client.submit(spec, submission_.options());
    announce_start(experiment, submission_.quiet);
    if (!wait_) return print_submitted(experiment);

    display.emplace(experiment, submission_.quiet);
    const auto status =
        follow_experiment(*display, interruption.emplace(), [](const auto& /*status*/) {});
    if (!status) {
      say("The experiment goes on. To end it: " +
          broker_.command_line({"cancel", experiment.name()}));
      return interruption->exit_status();
    }
    if (!json_) return announce_end(experiment, *status, broker_, submission_.quiet);
    print_json(to_value(*status));
    return exit_status_of(*status);
  }

 private:
  [[nodiscard]] int print_submitted(const Experiment& experiment) const {
    if (!submission_.quiet) {
      say("To see how it stands: " + broker_.command_line({"status", experiment.name()}));
    }
    if (json_) {
      print_json(to_value(experiment.status()));
    } else {
      print(experiment.name());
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
