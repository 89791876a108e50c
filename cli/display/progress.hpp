/// What `run` and `submit --wait` show while an experiment goes on, and when it has ended.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {

/// On a terminal, a block that is redrawn. In a pipe, plain lines at growing intervals.
class ProgressDisplay {
 public:
  /// With `quiet`, it shows nothing.
  ProgressDisplay(const Experiment& experiment, bool quiet);

  /// Waits a moment, or until the experiment ends, and shows how it stands.
  ExperimentStatus advance();
  /// Makes room for lines of the caller's own.
  void clear() { live_.draw({}); }

 private:
  void draw(const ExperimentStatus& status);
  void log(const ExperimentStatus& status);
  [[nodiscard]] std::optional<std::string> stall(const ExperimentStatus& status) const;

  const Experiment& experiment_;
  Spec spec_;
  bool quiet_;
  LiveLines live_;
  std::set<std::string> said_;
  Seconds last_active_;  ///< When a trial was last seen to run.
  Seconds last_line_;
  Seconds line_interval_;
  std::int64_t logged_trials_ = 0;
  std::int64_t failures_ = 0;
  std::string commonest_failure_;
};

/// The broker's notes, and unless `quiet` a line that says what starts or resumes.
void announce_start(const Experiment& experiment, bool quiet);

/// Shows the errors, the totals and the best trial, and returns the exit status.
int announce_end(const Experiment& experiment, const ExperimentStatus& status,
                 const BrokerArguments& broker, bool quiet);

[[nodiscard]] int exit_status_of(const ExperimentStatus& status);

}  // namespace tunemq::cli
