#include "cli/submission.hpp"

namespace tunemq::cli {

void SubmissionArguments::describe(Arguments& arguments) {
  spec.describe(arguments);
  arguments.flag("--fresh", fresh, "Keep the old experiment under a numbered name; start anew");
  arguments.flag("--retry-failed", retry_failed, "Run the trials that failed again");
  arguments.flag("-q,--quiet", quiet, "Show no progress, only errors and the result");
}

Spec SubmissionArguments::load() const {
  LoadedSpec loaded = value_or_throw(spec.load());
  say(loaded.warnings);
  return std::move(loaded.spec);
}

SubmitOptions SubmissionArguments::options() const {
  SubmitOptions chosen{.fresh = fresh};
  if (retry_failed) chosen.failed = request::Rerun::resume;
  return chosen;
}

std::optional<ExperimentStatus> follow_experiment(
    ProgressDisplay& display, Interruption& interruption,
    const std::function<void(const ExperimentStatus&)>& on_status) {
  try {
    while (!interruption.happened()) {
      ExperimentStatus status = display.next_status();
      // The callback may erase the progress block to print, so the block is drawn after it.
      if (!is_finished(status.state)) on_status(status);
      display.show(status);
      if (is_finished(status.state)) return status;
    }
  } catch (const UnreachableError&) {
    if (!interruption.happened()) throw;
  }
  display.clear();
  return std::nullopt;
}

}  // namespace tunemq::cli
