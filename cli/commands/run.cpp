/// `tunemq run` runs an experiment on this machine, with a state folder's broker and an agent of
/// its own.

#include <fmt/format.h>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/arguments/host_arguments.hpp"
#include "cli/child_agent.hpp"
#include "cli/dashboard.hpp"
#include "cli/display/progress.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "cli/submission.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

/// Keeps serving for someone at a terminal, who wants to look at the results. A script wants the
/// command to end, so it only gets a line that says how to start the dashboard again.
void keep_serving(const Dashboard& dashboard, const io::Signals& signals,
                  const BrokerArguments& broker) {
  if (!LiveLines::available())
    return say("For the dashboard again: " + broker.command_line({"ui"}));
  say(fmt::format("The dashboard stays at {} until Ctrl-C.", dashboard.url()));
  signals.wait();
}

class RunCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run an experiment on this machine; the same command resumes it");
    submission_.describe(arguments);
    arguments.option("--dir", "DIR", folder_, "Where the results and all other state are kept");
    arguments.flag("--ui", ui_, "Also serve the dashboard, on loopback");
    arguments.flag("--show-output", show_output_,
                   "Print trials' output, each line after its trial's number");
    arguments.flag("--json", json_,
                   "End with its status as JSON; trials' output then goes to stderr");
    host_.describe(arguments);
    arguments.examples({"tunemq run digits.yaml", "tunemq run digits.yaml --trials 200",
                        "tunemq run -p 'lr=loguniform(1e-5,0.1)' -p opt=adam,sgd --minimize loss "
                        "-- ./train {args}",
                        "tunemq run -p seed=1,2,3 -- python3 job.py --seed={seed}"});
  }

  Result<int> run() override {
    Spec spec = submission_.load();
    if (spec.command.empty() && !spec.script) {
      return invalid("there is nothing to run; give the spec a `command`, or put one after --");
    }
    spec.ship = false;
    value_or_throw(host_.options());

    Interruption interruption;
    bool following = false;
    const BrokerArguments broker{.folder = folder_};
    const BrokerConnection connection =
        broker.connect({.cancelled = [&] { return following && interruption.happened(); }}, true);
    // Submit before starting the agent. Otherwise it could run trials of a stored experiment
    // although the broker refuses this submission.
    const Experiment experiment = connection.client.submit(spec, submission_.options());
    ChildAgent agent{{connection.local_broker->address(), folder_, experiment.name(), host_.flags(),
                      show_output_}};
    if (!is_finished(experiment.status().state)) value_or_throw(agent.keep_running());
    announce_start(experiment, submission_.quiet);
    std::optional<Dashboard> dashboard;
    if (ui_) say("Dashboard: " + dashboard.emplace(broker, gateway::GatewayOptions{}).url());

    ProgressDisplay display{experiment, submission_.quiet};
    const auto show_output = [&](const Lines& lines) {
      if (lines.empty()) return;
      display.clear();
      json_ ? say(lines) : print(lines);
    };
    std::int64_t running = 0;
    following = true;
    const auto status = follow_experiment(display, interruption, [&](const ExperimentStatus& now) {
      running = count_of(now, TrialState::running);
      show_output(agent.take_output());
      if (const auto warnings = agent.take_warnings(); !warnings.empty()) {
        display.clear();
        say(warnings);
      }
      if (now.unplaceable && running == 0) {
        throw InvalidError("this machine cannot run the trials: " + now.waiting.value_or(""));
      }
      value_or_throw(agent.keep_running());
    });
    following = false;

    if (!status && running > 0) {
      say(fmt::format("Stopping {}, with up to {} of grace. Ctrl-C again skips that.",
                      counted(running, "trial"), format_duration(spec.watchdog.grace)));
    }
    agent.stop(interruption.signals(), show_output);
    if (status) {
      if (json_) print_json(to_value(*status));
      const int exit_status = json_ ? exit_status_of(*status)
                                    : announce_end(experiment, *status, broker, submission_.quiet);
      if (dashboard) keep_serving(*dashboard, interruption.signals(), broker);
      return exit_status;
    }
    const ExperimentStatus last = experiment.status();
    display.print_new_hints(last);
    if (json_) print_json(to_value(last));
    say(fmt::format("Interrupted at {} trials. To resume, run the same command{}",
                    describe_progress(last), submission_.fresh ? " without --fresh." : "."));
    return interruption.exit_status();
  }

 private:
  SubmissionArguments submission_;
  std::string folder_ = kDefaultFolder;
  HostArguments host_;
  bool ui_ = false;
  bool show_output_ = false;
  bool json_ = false;
};

const Registration<RunCommand> kRunCommand{"run"};

}  // namespace
}  // namespace tunemq::cli
