#include "search/gp/final_loss.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"
#include "search/stopping/trend.hpp"

namespace tunemq::search {
namespace {

double projected_from(const EncodedTrial& trial, std::size_t rung, double last_step) {
  const auto [step, loss] = trial.rungs[rung];
  if (rung == 0) return loss;
  const auto [step_before, loss_before] = trial.rungs[rung - 1];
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
  std::vector<double> surprises;
  for (const EncodedTrial* other : completed) {
    const auto there = std::ranges::find(other->rungs, step, &std::pair<double, double>::first);
    if (there == other->rungs.end()) continue;
    const auto rung = static_cast<std::size_t>(there - other->rungs.begin());
    surprises.push_back(other->losses.front() - projected_from(*other, rung, other->step));
    if (!std::isfinite(surprises.back())) return std::nullopt;
    if (best != nullptr && best->losses.front() <= other->losses.front()) continue;
    best = other;
    lag = std::max(loss - there->second, 0.0);
  }
  if (best == nullptr) return std::nullopt;
  const double by_trend =
      projected_from(stopped, stopped.rungs.size() - 1, best->step) + median_of(surprises);
  return std::max(best->losses.front() + lag, by_trend);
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
