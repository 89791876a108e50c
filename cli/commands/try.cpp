/// `tunemq try` runs one trial in the foreground, to debug it or to repeat it. It stores nothing.

#include <fmt/format.h>
#include <unistd.h>

#include "cli/arguments/host_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"
#include "cli/foreground/foreground_trial.hpp"
#include "cli/foreground/trial_inputs.hpp"
#include "cli/foreground/trial_summary.hpp"
#include "io/files/files.hpp"
#include "schemas/spec/spellings.hpp"

namespace tunemq::cli {
namespace {

class TryCommand final : public Command {
 public:
  void describe(Arguments& arguments) override {
    arguments.summary("Run one trial in the foreground, and show the reports read from it");
    spec_.describe(arguments);
    arguments.option("--trial", "N", trial_,
                     "Repeat this trial of the stored experiment: its number, or `best`");
    arguments.option("--trial-dir", "DIR", trial_dir_,
                     "A new folder to be the trial's own, in place of a temporary one");
    arguments.flag("--json", json_,
                   "End with its record and reports as JSON; its output then goes to stderr");
    broker_.describe(arguments);
    host_.describe(arguments);
    arguments.examples({"tunemq try digits.yaml                  # the first trial",
                        "tunemq try digits.yaml --trial 7        # trial 7, with today's spec",
                        "tunemq try --name digits --trial best   # with the stored spec"});
  }

  Result<int> run() override {
    const auto scratch = value_or_throw(io::TemporaryFolder::make());
    const std::string folder = io::absolute_path(scratch.path());
    ForegroundOptions options{.agent = {.key_file = broker_.key_file,
                                        .folder = folder + "/agent",
                                        .host = value_or_throw(host_.options()),
                                        .inherit_env = true},
                              .trial_dir = trial_dir_,
                              .state_folder = broker_.folder.value_or(kDefaultFolder),
                              .stdout_target = json_ ? STDERR_FILENO : STDOUT_FILENO};
    const ChosenTrial trial = choose_trial(spec_, trial_, broker_, folder);
    if (!trial.spec.runs_on_agents()) {
      return invalid(
          fmt::format("'{}' has no command, script or function to run", trial.spec.name));
    }
    if (!trial.spec.after.empty()) {
      options.inputs = folder + "/inputs";
      fetch_inputs(trial.spec, broker_, options.inputs);
    }
    say(fmt::format("Trial {} of {}: {}", trial.proposal.trial, trial.spec.name,
                    describe_params(with_labels(trial.spec, trial.proposal.params,
                                                trial.proposal.trial, trial.proposal.spelled))));

    GroupOutcome outcome = run_in_foreground(trial, options);
    const std::optional<int> signal = outcome.signal;
    const TrialSummary summary = summarize_trial(trial, std::move(outcome));
    // The summary goes to stderr, so that stdout has only the trial's own output. With `--json`,
    // stdout has only the summary.
    json_ ? print_json(summary_json(summary)) : say(summary_lines(trial.spec, summary));
    if (signal) return kExitSignalBase + *signal;
    return summary.record.error ? kExitExperimentFailed : kExitSuccess;
  }

 private:
  SpecArguments spec_;
  BrokerArguments broker_;
  HostArguments host_;
  std::optional<std::string> trial_;
  std::optional<std::string> trial_dir_;
  bool json_ = false;
};

const Registration<TryCommand> kTryCommand{"try"};

}  // namespace
}  // namespace tunemq::cli
