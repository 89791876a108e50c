/// Follows experiments to their ends, for `run` and `submit --wait`.
#pragma once

#include <functional>
#include <optional>
#include <vector>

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

/// Shows the progress of one experiment at a time, in the order given, and how each has ended.
class Follower {
 public:
  using StatusHandler = std::function<void(const Experiment&, const ExperimentStatus&)>;

  Follower(std::vector<Experiment> experiments, BrokerArguments broker, FollowingStyle style);

  /// Returns the exit status, or nothing if a signal came first. Several times a second it calls
  /// `on_status`, which also gets each experiment's last status, before its end is shown.
  std::optional<int> follow(Interruption& interruption, const StatusHandler& on_status);

  /// Erases the progress block, so that the caller can print lines.
  void clear();
  /// After a signal: the experiment that was being followed.
  [[nodiscard]] const Experiment& current() const { return experiments_[current_]; }
  /// After a signal: how that experiment stands now. Its new hints are printed.
  [[nodiscard]] ExperimentStatus last_status();

 private:
  std::optional<ExperimentStatus> follow_current(Interruption& interruption,
                                                 const StatusHandler& on_status);

  std::vector<Experiment> experiments_;
  BrokerArguments broker_;
  FollowingStyle style_;
  std::size_t current_ = 0;
  std::optional<ProgressDisplay> display_;
};

/// Prints the status of one experiment as a JSON object, and those of several as a list.
void print_statuses(const std::vector<Experiment>& experiments);

}  // namespace tunemq::cli
