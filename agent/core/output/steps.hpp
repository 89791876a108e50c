/// Decides at which step each report lies.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "agent/core/output/scan/counters.hpp"
#include "schemas/messages/records.hpp"

namespace tunemq::agent {

/// The error of a trial that reports a step past the limit. The broker could not read such a step,
/// and would refuse the agent's whole status.
[[nodiscard]] std::optional<TrialError> check_step(Step step);

/// Counts the reports of one source for as long as they give no step themselves.
class StepCounter {
 public:
  explicit StepCounter(Step start) : step_(start) {}

  /// Reports belong to one step until a name repeats.
  Step place(std::optional<Step> given, const Metrics& metrics);
  [[nodiscard]] Step current() const { return step_; }

 private:
  Step step_;
  std::set<std::string> names_;  ///< Those that the current step has.
  bool numbered_ = false;        ///< Some report has given its step.
};

enum class CounterKind : std::uint8_t { step, epoch, round, index };

/// The step of a printed line, and where it came from.
struct PlacedStep {
  Step step;
  std::optional<Counter> counter;  ///< Absent if the step was counted.
  CounterKind kind = CounterKind::index;
  bool last = false;  ///< The training ends with this step.
};

/// Turns the counters on printed lines into steps, which start at 1 however the script counts.
class PrintedSteps {
 public:
  PrintedSteps(Step resumed_at, std::optional<Step> max_step);

  /// Says whether the script counts from 0, which its first step after a resume does not show.
  void set_shifted(bool shifted) { shifts_.fill(shifted ? 1 : 0); }

  /// A line with no score may be the heading of an epoch, or an earlier frame of its progress bar.
  void on_line_without_score(std::string_view line);

  struct Line {
    const Counters& counters;
    const Metrics& metrics;
    bool has_score = false;
    bool is_progress_bar = false;
  };
  [[nodiscard]] PlacedStep place(const Line& line);

  /// `epoch: 0.0` starts both 0.0, 0.5, 1.0, which are shares of the work, and 0.0, 1.0, 2.0, which
  /// count from 0. Until the next epoch tells which, steps are placed without epoch_shift().
  [[nodiscard]] bool awaits_next_epoch() const { return awaits_next_epoch_; }
  void stop_awaiting_next_epoch() { awaits_next_epoch_ = false; }
  [[nodiscard]] double epoch_shift() const;

 private:
  /// `Epoch 2/10` on a line of its own.
  struct Heading {
    bool is_last = false;
    bool is_progress_bar = false;  ///< Its values were wrapped to the next line.
    bool has_report = false;
  };

  /// Which counter is the step of a line that has both.
  enum class Preference : std::uint8_t { undecided, step, epoch };

  [[nodiscard]] PlacedStep choose_counter(const Counters& counters);
  [[nodiscard]] bool prefers_epoch(const Counter& step, const Counter& epoch);
  [[nodiscard]] double shifted(const Counter& counter, CounterKind kind);
  void place_by_count(const Line& line, PlacedStep& placed);
  void place_by_counter(const Line& line, PlacedStep& placed);
  bool place_by_late_bar(const Line& line, PlacedStep& placed);

  Step resumed_at_;
  std::optional<Step> max_step_;
  StepCounter counter_;
  std::array<std::optional<double>, 4> shifts_;  ///< By CounterKind.
  Preference preference_ = Preference::undecided;
  bool awaits_next_epoch_ = false;
  std::optional<Heading> heading_;
  std::optional<Step> last_step_;  ///< Where the training ends, once a line has said so.
  std::int64_t indexed_lines_ = 0;
  bool ignores_index_ = false;
  bool has_score_ = false;
  /// The epoch of the latest progress bar, if the bars show each score one epoch late.
  std::optional<double> late_bar_epoch_;
};

}  // namespace tunemq::agent
