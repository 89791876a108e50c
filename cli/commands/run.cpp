/// `run` and `submit`: the same experiment, on this machine or on a fleet.

#include "cli/arguments/host_arguments.hpp"
#include "cli/arguments/spec_arguments.hpp"
#include "cli/child_agent.hpp"
#include "cli/dashboard.hpp"
#include "cli/display/progress.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"

namespace tunemq::cli {
namespace {

/// Remembers the first signal, and leaves later ones to be taken by whoever waits for trials.
class Interruption {
 public:
  [[nodiscard]] bool happened() {
    if (!signal_) signal_ = signals_.take();
    return signal_.has_value();
  }
  [[nodiscard]] int exit_status() const { return kExitSignalBase + signal_.value_or(0); }
  [[nodiscard]] const io::Signals& signals() const { return signals_; }

 private:
  io::Signals signals_ = value_or_throw(io::Signals::watch());
  std::optional<int> signal_;
};

/// The arguments that both commands take.
struct Submission {
  void describe(Arguments& arguments) {
    spec.describe(arguments);
    arguments.flag("--fresh", fresh, "Keep the old experiment under a numbered name; start anew");
    arguments.flag("--retry-failed", retry_failed, "Run the trials that failed again");
    arguments.flag("-q,--quiet", quiet, "Show no progress, only errors and the result");
  }

  [[nodiscard]] Spec load() const {
    LoadedSpec loaded = value_or_throw(spec.load());
    say(loaded.warnings);
    return std::move(loaded.spec);
  }

  [[nodiscard]] SubmitOptions options() const {
    SubmitOptions chosen{.fresh = fresh};
    if (retry_failed) chosen.failed = request::Rerun::resume;
    return chosen;
  }

  SpecArguments spec;
  bool fresh = false;
  bool retry_failed = false;
  bool quiet = false;
};

/// Shows progress and calls `check` after each look. Empty if a signal came before the end.
std::optional<ExperimentStatus> follow(ProgressDisplay& display, Interruption& interruption,
                                       const std::function<void(const ExperimentStatus&)>& check) {
  try {
    while (!interruption.happened()) {
      ExperimentStatus status = display.advance();
      if (is_finished(status.state)) return status;
      check(status);
    }
  } catch (const UnreachableError&) {
    if (!interruption.happened()) throw;
  }
  display.clear();
  return std::nullopt;
}

/// Someone at a terminal wants to look at the results; a script wants the command to end.
void linger(const Dashboard& dashboard, const io::Signals& signals, const BrokerArguments& broker) {
  if (!LiveLines::available()) return say("For the dashboard again: " + broker.suggest({"ui"}));
  say("The dashboard stays at " + dashboard.url() + " until Ctrl-C.");
  wait_for_signal(signals);
}

class Run final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run an experiment on this machine; the same command resumes it");
    submission_.describe(arguments);
    arguments.option("--dir", "DIR", folder_, "Where the results and all other state are kept");
    arguments.flag("--ui", ui_, "Also serve the dashboard, on loopback");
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
    const BrokerLink link =
        broker.connect({.cancelled = [&] { return following && interruption.happened(); }}, true);
    // The agent comes second, or it could start trials of an experiment that this submit refuses.
    const Experiment experiment = link.client.submit(spec, submission_.options());
    ChildAgent agent{{link.hold->address(), folder_, experiment.name(), host_.flags()}};
    if (!is_finished(experiment.status().state)) value_or_throw(agent.keep_running());
    announce_start(experiment, submission_.quiet);
    std::optional<Dashboard> dashboard;
    if (ui_) say("Dashboard: " + dashboard.emplace(broker, gateway::GatewayOptions{}).url());

    ProgressDisplay display{experiment, submission_.quiet};
    std::int64_t running = 0;
    following = true;
    const auto status = follow(display, interruption, [&](const ExperimentStatus& now) {
      running = count_of(now, TrialState::running);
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
      say("Stopping " + counted(running, "trial") + ", with up to " +
          format_duration(spec.watchdog.grace) + " of grace. Ctrl-C again skips that.");
    }
    agent.stop(interruption.signals());
    if (status) {
      const int exit_status = announce_end(experiment, *status, broker, submission_.quiet);
      if (dashboard) linger(*dashboard, interruption.signals(), broker);
      return exit_status;
    }
    say("Interrupted at " + describe_progress(experiment.status()) +
        " trials. To resume, run the same command" +
        (submission_.fresh ? " without --fresh." : "."));
    return interruption.exit_status();
  }

 private:
  Submission submission_;
  std::string folder_ = kDefaultFolder;
  HostArguments host_;
  bool ui_ = false;
};

class Submit final : public Command {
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
    const BrokerLink link =
        broker_.connect({.cancelled = [&] { return interruption && interruption->happened(); },
                         .on_connection =
                             [&](bool connected) {
                               if (!display) return;
                               display->clear();
                               announce_connection(connected);
                             }});
    const Experiment experiment = link.client.submit(spec, submission_.options());
    announce_start(experiment, submission_.quiet);
    if (!wait_) return hand_over(experiment);

    display.emplace(experiment, submission_.quiet);
    const auto status = follow(*display, interruption.emplace(), [](const auto& /*status*/) {});
    if (!status) {
      say("The experiment goes on. To end it: " + broker_.suggest({"cancel", experiment.name()}));
      return interruption->exit_status();
    }
    if (!json_) return announce_end(experiment, *status, broker_, submission_.quiet);
    print_json(to_value(*status));
    return exit_status_of(*status);
  }

 private:
  [[nodiscard]] int hand_over(const Experiment& experiment) const {
    if (!submission_.quiet) {
      say("To see how it stands: " + broker_.suggest({"status", experiment.name()}));
    }
    if (json_) {
      print_json(to_value(experiment.status()));
    } else {
      print(experiment.name());
    }
    return kExitSuccess;
  }

  Submission submission_;
  BrokerArguments broker_;
  bool wait_ = false;
  bool json_ = false;
};

const Registration<Run> kRun{"run"};
const Registration<Submit> kSubmit{"submit"};

}  // namespace
}  // namespace tunemq::cli
