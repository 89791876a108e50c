#include "agent/core/output/report_series.hpp"

#include <algorithm>
#include <utility>

namespace tunemq::agent {

ReportSeries::ReportSeries(const OutputRules& rules, Step resumed_at)
    : steps_(resumed_at, rules.max_step()), step_doubts_(rules) {
  for (const Objective& objective : rules.objectives()) value_doubts_.emplace_back(objective);
}

const Mention* ReportSeries::add_values(std::string_view text, std::span<const Mention> mentions,
                                        PrintedReport& report) {
  const Mention* score = nullptr;
  for (const Mention& mention : mentions) {
    ValueDoubts* doubts = doubts_about(mention.name);
    if (doubts != nullptr) doubts->on_counted(text, mention);
    if (!mention.number) continue;
    const auto stored =
        report.report.metrics.insert_or_assign(std::string(mention.name), mention.number->value)
            .first;
    if (!mention.number->unit.empty() || !report.units.empty()) {
      report.units[stored->first] = mention.number->unit;
    }
    if (doubts != nullptr && doubts == &value_doubts_.front()) score = &mention;
  }
  if (score != nullptr) report.rounding = score->number->rounding();
  return score;
}

void ReportSeries::end_line(std::string_view line, const Mention* score, const Counters& counters,
                            PrintedReport&& report, PrintedReports& ready) {
  const Metrics& metrics = report.report.metrics;
  if (score == nullptr) steps_.on_line_without_score(line);
  if (metrics.empty()) return;
  report.from_progress_bar = is_progress_bar(line);
  const PlacedStep placed = steps_.place({.counters = counters,
                                          .metrics = metrics,
                                          .has_score = score != nullptr,
                                          .is_progress_bar = report.from_progress_bar});
  if (score != nullptr) step_doubts_.on_score(line, *score, counters, placed);
  report.report.step = placed.step;
  report.numbered = placed.counter.has_value();
  report.shifted = report.numbered && placed.step.value == placed.counter->value + 1;
  report.has_own_step = report.numbered && placed.kind == CounterKind::step;
  report.last = placed.last;
  if (keeps_lines_) report.line = line;

  if (steps_.awaits_next_epoch()) {
    at_epoch_zero_.push_back(std::move(report));
    if (at_epoch_zero_.size() == kMaxHeldReports) release_waiting(ready);
    return;
  }
  if (!at_epoch_zero_.empty()) release_waiting(ready);
  ready.push_back(std::move(report));
}

void ReportSeries::on_passed_over(std::string_view line, const Mention& mention) {
  if (ValueDoubts* doubts = doubts_about(mention.name)) doubts->on_passed_over(line, mention);
}

void ReportSeries::release_waiting(PrintedReports& ready) {
  steps_.stop_awaiting_next_epoch();
  for (PrintedReport& report : std::exchange(at_epoch_zero_, {})) {
    report.report.step = {steps_.epoch_shift()};
    report.shifted = steps_.epoch_shift() > 0;
    ready.push_back(std::move(report));
  }
}

ValueDoubts* ReportSeries::doubts_about(std::string_view name) {
  const auto found = std::ranges::find_if(
      value_doubts_, [&](const ValueDoubts& doubts) { return doubts.objective().metric == name; });
  return found == value_doubts_.end() ? nullptr : &*found;
}

}  // namespace tunemq::agent
