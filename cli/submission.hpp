/// What `run` and `submit` share: their flags, and the loop that follows an experiment to its end.
#pragma once

#include <functional>
#include <optional>

#include "cli/arguments/spec_arguments.hpp"
#include "cli/display/progress.hpp"
#include "io/process/signals.hpp"

namespace tunemq::cli {

/// Remembers the first Ctrl-C, SIGTERM or SIGHUP. Later signals stay in `signals()`, where they
/// tell the code that waits for trials to skip their grace period.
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
struct SubmissionArguments {
  void describe(Arguments& arguments);
  /// Reads the spec, and prints its warnings.
  [[nodiscard]] Spec load() const;
  [[nodiscard]] SubmitOptions options() const;

  SpecArguments spec;
  bool fresh = false;
  bool retry_failed = false;
  bool quiet = false;
};

/// Shows progress until the experiment ends, and returns its last status, or nothing if a signal
/// came first. It calls `on_status` with each earlier status, several times a second.
std::optional<ExperimentStatus> follow_experiment(
    ProgressDisplay& display, Interruption& interruption,
    const std::function<void(const ExperimentStatus&)>& on_status);

}  // namespace tunemq::cli
