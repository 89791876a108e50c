/// `tunemq cancel` ends an experiment or one of its trials.

#include <fmt/format.h>

#include "cli/arguments/experiment_command.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {
namespace {

class CancelCommand final : public ExperimentCommand {
  void describe_command(Arguments& arguments) override {
    arguments.summary("End an experiment, or one of its trials, now; results are kept");
    arguments.option("TRIAL", "", trial_, "Cancel only the trial of this number");
    arguments.option("--trial", "N", trial_, "The same, where NAME is left out");
    arguments.examples(
        {"tunemq cancel digits", "tunemq cancel digits 7", "tunemq cancel --trial 7"});
  }

  int run_on(const Experiment& experiment) override {
    if (!trial_) {
      experiment.cancel();
      say(describe_state(experiment.progress()));
      return kExitSuccess;
    }
    experiment.cancel_trial(*trial_);
    say(fmt::format("Trial {} is {}", *trial_, name_of(experiment.trial(*trial_).record.state)));
    return kExitSuccess;
  }

  std::optional<std::int64_t> trial_;
};

const Registration<CancelCommand> kCancelCommand{"cancel"};

}  // namespace
}  // namespace tunemq::cli
