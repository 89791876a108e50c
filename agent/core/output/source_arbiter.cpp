#include "agent/core/output/source_arbiter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schemas/base/limits.hpp"

namespace tunemq::agent {
namespace {

void add_names(std::set<std::string>& names, const Metrics& metrics) {
  for (const auto& [name, value] : metrics) names.insert(name);
}

void remove_names(Metrics& metrics, const std::set<std::string>& names) {
  if (names.empty()) return;
  std::erase_if(metrics, [&](const auto& metric) { return names.contains(metric.first); });
}

}  // namespace

SourceArbiter::SourceArbiter(const OutputRules& rules) : rules_(&rules) {
  if (rules.has_metrics_file()) state_ = CaptureState::active;
  if (rules.capture_is_automatic() && rules.has_pattern()) state_ = CaptureState::gave_way;
}

void SourceArbiter::on_printed(PrintedReport&& printed, PrintedReports& ready) {
  Metrics& metrics = printed.report.metrics;
  remove_names(metrics, own_names_);
  if (printed.has_own_step && rules_->capture_is_automatic() && rules_->has_objective(metrics)) {
    give_way(ready);
  }
  if (state_ != CaptureState::active) return pass(std::move(printed), ready);

  remember_closing_score(printed);
  remove_names(metrics, captured_names_);
  const auto is_printed_only = [&](const auto& metric) {
    return printed_only_names_.contains(metric.first);
  };
  if (std::ranges::all_of(metrics, is_printed_only)) return pass(std::move(printed), ready);
  hold(std::move(printed), ready);
}

void SourceArbiter::on_own_report(const Metrics& metrics, PrintedReports& ready) {
  for (const auto& [name, value] : metrics) {
    const bool has_room = own_names_.size() < limits::kReportMetrics;
    if (has_room || rules_->records(name)) own_names_.insert(name);
  }
  if (!rules_->has_objective(metrics)) return;
  closing_score_.reset();
  if (rules_->capture_is_automatic()) give_way(ready);
}

void SourceArbiter::on_captured(std::optional<Step> step, Metrics& metrics, PrintedReports& ready) {
  // Printed steps that are ahead of the captured ones count something else, such as batches.
  if (rules_->capture_is_automatic() && step && *step < printed_score_step_ &&
      rules_->has_objective(metrics)) {
    give_way(ready);
  }
  if (state_ == CaptureState::gave_way) return metrics.clear();
  state_ = CaptureState::active;
  remove_names(metrics, own_names_);
  if (metrics.empty()) return;

  for (const auto& [name, value] : metrics) {
    if (rules_->records(name)) captured_names_.insert(name);
  }
  if (const auto score = rules_->score_in(metrics)) {
    captured_score_ = score;
    captured_step_ = step;
    closing_score_.reset();
    printed_score_step_ = {};
  }
  release_held(ready);
}

void SourceArbiter::finish(PrintedReports& ready) {
  release_held(ready);
  if (!closing_score_ || !rules_->capture_is_automatic()) return;
  pass(*std::exchange(closing_score_, std::nullopt), ready);
}

std::optional<double> SourceArbiter::overruled_score() const {
  // A file is read at intervals, so whether a line was printed after its last row is not known.
  if (!closing_score_ || rules_->has_metrics_file()) return std::nullopt;
  return rules_->score_in(closing_score_->report.metrics);
}

void SourceArbiter::give_way(PrintedReports& ready) {
  if (std::exchange(state_, CaptureState::gave_way) == CaptureState::gave_way) return;
  captured_names_.clear();
  closing_score_.reset();
  release_held(ready);
}

void SourceArbiter::remember_closing_score(const PrintedReport& printed) {
  const std::optional<double> score = rules_->score_in(printed.report.metrics);
  if (!score || !captured_score_ || printed.from_progress_bar) return;
  const bool is_copy = std::abs(*score - *captured_score_) <= printed.rounding ||
                       (!std::isfinite(*score) && !std::isfinite(*captured_score_));
  closing_score_.reset();
  if (is_copy) return;
  closing_score_ = printed;
  closing_score_->report.metrics = {{rules_->objectives().front().metric, *score}};
  closing_score_->report.step = captured_step_.value_or(printed.report.step);
}

void SourceArbiter::hold(PrintedReport&& printed, PrintedReports& ready) {
  // If the objective is printed for a second step with no captured report between, then waiting
  // any longer would only delay early stopping.
  const auto is_earlier_score = [&](const PrintedReport& held) {
    return held.report.step < printed.report.step && rules_->has_objective(held.report.metrics);
  };
  const bool is_ahead = rules_->capture_is_automatic() && !printed.from_progress_bar &&
                        rules_->has_objective(printed.report.metrics) &&
                        std::ranges::any_of(held_, is_earlier_score);
  held_.push_back(std::move(printed));
  if (is_ahead || held_.size() >= kMaxHeldReports) release_held(ready);
}

void SourceArbiter::release_held(PrintedReports& ready) {
  for (PrintedReport& printed : std::exchange(held_, {})) {
    remove_names(printed.report.metrics, own_names_);
    remove_names(printed.report.metrics, captured_names_);
    add_names(printed_only_names_, printed.report.metrics);
    pass(std::move(printed), ready);
  }
}

void SourceArbiter::pass(PrintedReport&& printed, PrintedReports& ready) {
  if (printed.report.metrics.empty()) return;
  if (rules_->has_objective(printed.report.metrics)) printed_score_step_ = printed.report.step;
  ready.push_back(std::move(printed));
}

}  // namespace tunemq::agent
