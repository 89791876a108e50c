#include "search/gp/final_loss.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"
#include "search/stopping/trend.hpp"

namespace tunemq::search {
namespace {

/// `trial` has reached a rung.
double loss_by_trend(const EncodedTrial& trial, double last_step) {
  const auto [step, loss] = trial.rungs.back();
  if (trial.rungs.size() == 1) return loss;
  const auto [step_before, loss_before] = trial.rungs[trial.rungs.size() - 2];
  const double gain = (loss_before - loss) / std::log2(step / step_before);
  return loss_if_trend_holds(loss, gain, step, last_step);
}

/// Gives nothing if no completed trial has a loss at the rung where this one stopped.
std::optional<double> estimate_from_rung(const EncodedTrial& stopped,
                                         const EncodedTrials& completed) {
  if (stopped.rungs.empty()) return std::nullopt;
  const auto [step, loss] = stopped.rungs.back();
  const EncodedTrial* best = nullptr;
  double lag = 0;
  for (const EncodedTrial* other : completed) {
    const auto there = std::ranges::find(other->rungs, step, &std::pair<double, double>::first);
    if (there == other->rungs.end()) continue;
    if (best != nullptr && best->losses.front() <= other->losses.front()) continue;
    best = other;
    lag = std::max(loss - there->second, 0.0);
  }
  if (best == nullptr) return std::nullopt;
  return std::max(best->losses.front() + lag, loss_by_trend(stopped, best->step));
}

}  // namespace

double estimate_final_loss(const EncodedTrial& stopped, const EncodedTrials& completed) {
  const std::optional<double> estimate = estimate_from_rung(stopped, completed);
  if (estimate && std::isfinite(*estimate)) return *estimate;
  std::vector<double> losses;
  for (const EncodedTrial* other : completed) losses.push_back(other->losses.front());
  return std::max(stopped.losses.front(), median_of(losses));
}

}  // namespace tunemq::search
