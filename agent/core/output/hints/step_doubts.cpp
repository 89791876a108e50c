#include "agent/core/output/hints/step_doubts.hpp"

#include <fmt/format.h>

#include <utility>

#include "agent/core/output/text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

/// Whether trials are stopped as they print, and not run to a budget that they are given.
bool stops_running_trials(const std::optional<EarlyStopping>& stopping) {
  return stopping && stopping->method != StoppingMethod::hyperband &&
         stopping->method != StoppingMethod::pbt;
}

}  // namespace

void StepDoubts::on_score(std::string_view line, const Mention& mention, const Counters& counters,
                          const PlacedStep& placed) {
  if (!rules_->early_stopping() && !(counters.step && counters.epoch)) return;
  std::swap(previous_, latest_);
  latest_.seen.assign(line, mention);
  latest_.counters = counters;
  latest_.placed = placed;
  if (++scores_ == 1) {
    first_ = latest_;
    return;
  }
  if (!second_ && placed.step != first_.placed.step) second_ = latest_;
  if (!went_on_after_reversal_) follow_order(previous_, latest_);
}

void StepDoubts::follow_order(const Score& previous, const Score& next) {
  if (!next.placed.counter) return;
  if (reversal_ && next.placed.step > reversal_->after.placed.step) {
    went_on_after_reversal_ = true;
    return;
  }
  const bool was_counted = !previous.placed.counter && !first_.placed.counter;
  const bool goes_back = was_counted ? next.placed.step <= previous.placed.step
                                     : next.placed.step < previous.placed.step;
  // An epoch that is a share of the work loses its shift, which scored_before_training() explains.
  if (!goes_back || (previous.placed.counter && previous.placed.counter->value == 0)) return;
  const bool in_next_epoch = previous.counters.epoch && next.counters.epoch &&
                             next.counters.epoch->value > previous.counters.epoch->value;
  if (!in_next_epoch && !rules_->early_stopping()) return;
  reversal_ = Reversal{previous, next};
  went_on_after_reversal_ = in_next_epoch;
}

std::string StepDoubts::remedy(const Score& wanted, const PatternNeeds& needs,
                               std::string_view otherwise) const {
  const auto keys = offer_pattern(rules_->objectives().front(), wanted.seen, needs);
  return keys ? fmt::format("set {}", *keys) : std::string(otherwise);
}

std::optional<Notice> StepDoubts::steps_go_back() const {
  if (!went_on_after_reversal_) return std::nullopt;
  const auto& [before, after] = *reversal_;
  PatternNeeds needs{.counter = after.placed.counter, .other_line = before.seen.line};
  std::string_view aim = "To read only lines like the second";
  if (after.counters.epoch && after.placed.kind == CounterKind::step) {
    needs = {.counter = after.counters.epoch};
    aim = "To count epochs";
  }
  const std::optional<std::string> keys =
      offer_pattern(rules_->objectives().front(), after.seen, needs);
  return Notice{
      "steps_go_back",
      fmt::format("The steps do not keep rising, so trials are compared at the wrong points: {} is "
                  "step {}, and then {} is step {}. {}.",
                  before.seen.quoted(), format_number(before.placed.step.value),
                  after.seen.quoted(), format_number(after.placed.step.value),
                  keys ? fmt::format("{}, set {}", aim, *keys)
                       : "Print each score with a step=N that never starts again")};
}

std::optional<Notice> StepDoubts::steps_count_batches() const {
  const std::optional<Step> max_step = rules_->max_step();
  const Counters& counters = latest_.counters;
  if (!max_step || latest_.placed.kind != CounterKind::step || !counters.epoch ||
      counters.step->total.value_or(0) <= max_step->value) {
    return std::nullopt;
  }
  // Within a single epoch only the steps can be meant, unless that epoch is a rung's budget.
  if (counters.epoch->total == 1 && stops_running_trials(rules_->early_stopping())) {
    return std::nullopt;
  }
  return Notice{"steps_count_batches",
                fmt::format("The step of {} is taken from its 'step', which runs past max_step {}. "
                            "If max_step counts epochs, {}.",
                            latest_.seen.quoted(), format_number(max_step->value),
                            remedy(latest_, {.counter = counters.epoch}, "print only the epoch"))};
}

std::optional<Notice> StepDoubts::scored_before_training() const {
  const std::optional<EarlyStopping>& stopping = rules_->early_stopping();
  if (!stopping || !second_) return std::nullopt;
  const std::optional<Counter>& start = first_.placed.counter;
  const std::optional<Counter>& next = second_->placed.counter;
  const bool is_named =
      first_.placed.kind == CounterKind::step || first_.placed.kind == CounterKind::epoch;
  const bool starts_at_zero =
      start && next && is_named && start->value == 0 && first_.placed.step.value > 0;

  // In 0, 250, 500 the 0 is not the first of equal stretches of training, as it is in 0, 1, 2.
  const bool is_judged = stopping->min_step && first_.placed.step >= *stopping->min_step;
  const bool stands_apart = starts_at_zero && next->value != 1 && is_judged;
  // One score too many may also be a closing summary, which would be worded differently.
  const bool has_one_too_many =
      stops_running_trials(stopping) && stopping->max_step &&
      latest_.placed.step.value == stopping->max_step->value + 1 &&
      (starts_at_zero ? next->value == 1
                      : !start && is_worded_alike(latest_.seen.line, previous_.seen.line));
  if (!stands_apart && !has_one_too_many) return std::nullopt;
  const PatternNeeds needs{.counter = next,
                           .skips_step_zero = starts_at_zero && !next->has_point,
                           .other_line = first_.seen.line};
  return Notice{
      "scored_before_training",
      fmt::format("{} counts as step {}, and early stopping judges trials by it. If it is "
                  "measured before training, {}.",
                  first_.seen.quoted(), format_number(first_.placed.step.value),
                  remedy(*second_, needs, "print it under another name"))};
}

std::optional<Notice> StepDoubts::only_last_frame() const {
  if (!stops_running_trials(rules_->early_stopping()) || scores_ != 1 || !first_.placed.last ||
      first_.placed.step.value <= 1 || !is_progress_bar(first_.seen.line)) {
    return std::nullopt;
  }
  return Notice{"only_last_frame",
                fmt::format("The progress bar is printed only when training has ended, so no trial "
                            "can be stopped early: {}. Take the scores with `capture`, or print a "
                            "line after each epoch.",
                            first_.seen.quoted())};
}

void StepDoubts::add_notices(std::vector<Notice>& notices) const {
  if (scores_ == 0) return;
  // One fault can show in several of these ways, so only the first is told.
  for (const auto doubt : {&StepDoubts::steps_count_batches, &StepDoubts::steps_go_back,
                           &StepDoubts::scored_before_training, &StepDoubts::only_last_frame}) {
    if (std::optional<Notice> notice = (this->*doubt)()) {
      notices.push_back(*std::move(notice));
      return;
    }
  }
}

void StepDoubts::add_read_too_late_notice(std::vector<Notice>& notices) const {
  if (!stops_running_trials(rules_->early_stopping()) || !second_) return;
  // A pattern with no group for the step finds `step` and `epoch` on the line by itself.
  const bool needs_counter = second_->placed.kind == CounterKind::index;
  const PatternNeeds needs{.counter = needs_counter ? second_->placed.counter : std::nullopt};
  notices.push_back(
      {"read_too_late",
       fmt::format("A score with no = or : after its name, as in {}, is read only when the trial "
                   "ends, so no trial can be stopped early. To read it at once, {}.",
                   second_->seen.quoted(), remedy(*second_, needs, "print it as name=value"))});
}

}  // namespace tunemq::agent
