/// What `run` and `submit --wait` show while an experiment goes on, and when it has ended.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "cli/arguments/broker_arguments.hpp"
#include "cli/display/terminal.hpp"
#include "cli/display/views.hpp"

namespace tunemq::cli {

/// Shows a block that is redrawn in place on a terminal, and plain lines at growing intervals in a
/// pipe.
class ProgressDisplay {
 public:
  /// With `quiet`, it shows only hints, since those may say that the results are wrong.
  /// On a terminal, each of the `later` experiments gets a line too.
  ProgressDisplay(const Experiment& experiment, std::span<const Experiment> later, bool quiet);

  /// Waits a moment, or until the experiment ends, and returns how it stands.
  [[nodiscard]] ExperimentStatus next_status() const;
  void show(const ExperimentStatus& status);
  /// Prints the hints that have not been printed yet. `show` calls this too.
  void print_new_hints(const ExperimentStatus& status);
  /// Erases the block, so that the caller can print lines. The next `show` draws it again.
  void clear() { live_.draw({}); }

 private:
  void draw(const ExperimentStatus& status);
  void print_plain_line(const ExperimentStatus& status);
  /// Why no trial runs, once that has lasted for a few seconds.
  [[nodiscard]] std::optional<std::string> reason_for_waiting(const ExperimentStatus& status) const;

  const Experiment& experiment_;
  std::span<const Experiment> later_;
  Spec spec_;
  bool quiet_;
  LiveLines live_;
  std::set<std::string>
      printed_;          ///< Hints and reasons for waiting, each of which is printed once.
  Seconds last_active_;  ///< When a trial was last seen to run.
  Seconds last_line_;
  Seconds line_interval_;
  std::int64_t logged_trials_ = 0;
  std::int64_t failures_ = 0;
  std::string commonest_failure_;
};

/// Prints the broker's notes, and unless `quiet` a line that says what starts or resumes.
void announce_start(const Experiment& experiment, const Spec& spec, bool quiet);

struct FollowingStyle {
  bool quiet = false;
  bool shows_ending = true;      ///< Whether announce_end is called.
  bool stdout_is_taken = false;  ///< The best trial then goes to stderr, with all the rest.
};

/// Shows the errors, the totals, the best trial and the outlook.
void announce_end(const Experiment& experiment, const ExperimentStatus& status,
                  const BrokerArguments& broker, FollowingStyle style);

[[nodiscard]] int exit_status_of(const ExperimentStatus& status);

}  // namespace tunemq::cli
