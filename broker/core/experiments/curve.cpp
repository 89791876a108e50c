#include "broker/core/experiments/curve.hpp"

#include <cmath>

namespace tunemq::broker {

bool add_to_curve(const Spec& spec, Trial& trial, const Report& report) {
  if (report.metrics.empty()) return false;
  if (trial.reports.empty() || trial.reports.back().step != report.step) {
    trial.reports.push_back({report.step});
  }
  for (const auto& [name, value] : report.metrics) {
    trial.reports.back().metrics[name] = value;
    trial.latest[name] = value;
  }
  if (spec.is_batch()) return false;
  const Objective& objective = spec.objectives.front();
  const auto found = report.metrics.find(objective.metric);
  if (found == report.metrics.end()) return false;

  const double score = found->second;
  if (spec.score == ScoreRule::last || !trial.score || !std::isfinite(*trial.score) ||
      (std::isfinite(score) && objective.loss(score) < objective.loss(*trial.score))) {
    trial.score = score;
    trial.scored_report = trial.reports.size() - 1;
  }
  return true;
}

void set_curve(const Spec& spec, Trial& trial, const std::vector<Report>& reports, Step last) {
  trial.reports.clear();
  trial.latest.clear();
  trial.score.reset();
  for (const Report& report : reports) {
    if (report.step <= last) add_to_curve(spec, trial, report);
  }
}

std::optional<Step> scored_step(const Spec& spec, const Trial& trial) {
  if (spec.score != ScoreRule::best || !trial.score || !std::isfinite(*trial.score)) return {};
  return trial.reports[trial.scored_report].step;
}

std::optional<Step> scored_step_up_to_checkpoint(const Spec& spec, const Trial& trial) {
  const std::optional<Step> scored = scored_step(spec, trial);
  if (!scored || trial.checkpoints.empty()) return std::nullopt;
  const Step saved = trial.checkpoints.back().step;
  if (*scored <= saved) return scored;
  // Reports overtake a checkpoint while it is uploaded.
  Trial resumed;
  set_curve(spec, resumed, trial.reports, saved);
  return scored_step(spec, resumed);
}

}  // namespace tunemq::broker
