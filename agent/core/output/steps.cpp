#include "agent/core/output/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/core/output/scan/mentions.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::agent {

std::optional<TrialError> check_step(Step step) {
  if (std::abs(step.value) <= limits::kStep) return std::nullopt;
  return TrialError{
      ErrorKind::exit, "report",
      fmt::format("it reported the step {:.0f}, and a step may be {:g} at most; if that is "
                  "a time or an id, give it another name",
                  step.value, limits::kStep)};
}

Step StepCounter::place(std::optional<Step> given, const Metrics& metrics) {
  numbered_ = numbered_ || given;
  // In a trial that numbers its steps, a line with no number adds to the last of them: counting
  // on would take a closing summary for a step past the budget.
  if (numbered_) return step_ = given.value_or(step_);
  const auto repeats = [&](const auto& metric) { return names_.contains(metric.first); };
  if (names_.empty() || std::ranges::any_of(metrics, repeats)) {
    step_ = {std::floor(step_.value) + 1};
    names_.clear();
  }
  for (const auto& [name, value] : metrics) {
    if (names_.size() < limits::kReportMetrics) names_.insert(name);
  }
  return step_;
}

PrintedSteps::PrintedSteps(Step resumed_at, std::optional<Step> max_step)
    : resumed_at_(resumed_at), max_step_(max_step), counter_(resumed_at) {}

void PrintedSteps::on_line_without_score(std::string_view line) {
  if (!line.starts_with("Epoch ")) return;
  const std::optional<Counter> epoch = find_counters(line).epoch;
  if (!epoch) return;
  const bool is_bar = is_progress_bar(line);
  if (epoch->total) heading_ = Heading{.is_last = epoch->is_complete(), .is_progress_bar = is_bar};
  if (is_bar && !has_score_ && epoch->value == resumed_at_.value) late_bar_epoch_ = epoch->value;
}

PlacedStep PrintedSteps::place(const Line& line) {
  PlacedStep placed = choose_counter(line.counters);
  if (!placed.counter) {
    place_by_count(line, placed);
  } else if (!place_by_late_bar(line, placed)) {
    place_by_counter(line, placed);
  }
  has_score_ |= line.has_score;
  if (placed.last) last_step_ = placed.step;
  placed.last = placed.step == last_step_;
  return placed;
}

double PrintedSteps::epoch_shift() const {
  return shifts_.at(static_cast<std::size_t>(CounterKind::epoch)).value_or(0);
}

PlacedStep PrintedSteps::choose_counter(const Counters& counters) {
  if (counters.epoch && (!counters.step || prefers_epoch(*counters.step, *counters.epoch))) {
    return {.counter = counters.epoch, .kind = CounterKind::epoch};
  }
  if (counters.step) return {.counter = counters.step, .kind = CounterKind::step};
  if (counters.round) return {.counter = counters.round, .kind = CounterKind::round};
  return {.counter = counters.index, .kind = CounterKind::index};
}

bool PrintedSteps::prefers_epoch(const Counter& step, const Counter& epoch) {
  if (preference_ != Preference::undecided) return preference_ == Preference::epoch;
  // The step counts, unless `max_step` shows that the user counts epochs.
  const bool counts_epochs =
      max_step_ && epoch.value <= max_step_->value &&
      (step.value > max_step_->value ||
       (epoch.total == max_step_->value && step.total && step.total != epoch.total));
  // A first step of 0 or 1 does not yet show how large the steps are.
  if (counts_epochs || step.value > 1) {
    preference_ = counts_epochs ? Preference::epoch : Preference::step;
  }
  return counts_epochs;
}

double PrintedSteps::shifted(const Counter& counter, CounterKind kind) {
  std::optional<double>& shift = shifts_.at(static_cast<std::size_t>(kind));
  const bool is_epoch = kind == CounterKind::epoch;
  if (!shift) {
    // A script that counts from 0 prints 0 first, or after a resume the checkpoint's own step.
    shift = counter.value == 0 || counter.value == resumed_at_.value ? 1 : 0;
    awaits_next_epoch_ = is_epoch && counter.value == 0 && counter.has_point;
  }
  if (is_epoch && counter.value != std::floor(counter.value)) shift = 0;
  if (!is_epoch || counter.value > 0) awaits_next_epoch_ = false;
  return awaits_next_epoch_ ? 0 : counter.value + *shift;
}

void PrintedSteps::place_by_count(const Line& line, PlacedStep& placed) {
  // An epoch's bar comes in several lines if other output breaks into it.
  const bool is_epochs_bar = heading_ && (line.is_progress_bar || heading_->is_progress_bar);
  const bool repeats = is_epochs_bar && std::exchange(heading_->has_report, true);
  placed.step = repeats ? counter_.current() : counter_.place(std::nullopt, line.metrics);
  placed.last = is_epochs_bar && heading_->is_last;
}

void PrintedSteps::place_by_counter(const Line& line, PlacedStep& placed) {
  Step step{shifted(*placed.counter, placed.kind)};
  if (placed.kind == CounterKind::index) {
    // An index that passes `max_step` at once is not what the user counts, so lines are counted.
    ignores_index_ |= ++indexed_lines_ <= 2 && max_step_ && step > *max_step_;
    if (ignores_index_) {
      step = {std::floor(resumed_at_.value) + static_cast<double>(indexed_lines_)};
      placed.counter.reset();
    }
  }
  placed.step = counter_.place(step, line.metrics);
  // `Step 200/200` only ends an epoch, unless that epoch is the last.
  const std::optional<Counter>& epoch = line.counters.epoch;
  const bool in_last_epoch = epoch ? epoch->is_complete() : !heading_ || heading_->is_last;
  placed.last = placed.counter && placed.counter->is_complete() && in_last_epoch;
}

/// A bar that is redrawn in place through all epochs gets its newline only when a nested bar, such
/// as that of validation, opens below it. It then still shows the score of the epoch before. The
/// first such line has no score, and the closing frame repeats the last epoch with its own score.
bool PrintedSteps::place_by_late_bar(const Line& line, PlacedStep& placed) {
  if (!late_bar_epoch_ || !line.has_score) return false;
  const double epoch = placed.counter->value;
  if (!line.is_progress_bar || placed.kind != CounterKind::epoch) return false;
  if (!has_score_ && epoch != *late_bar_epoch_ + 1) {
    late_bar_epoch_.reset();
    return false;
  }
  placed.last = epoch == std::exchange(late_bar_epoch_, epoch);
  placed.step = counter_.place(Step{placed.last ? epoch + 1 : epoch}, line.metrics);
  return true;
}

}  // namespace tunemq::agent
