#include "search/analysis/outlook.hpp"

#include <algorithm>
#include <limits>

#include "search/analysis/scored_sets.hpp"

namespace tunemq::search {
namespace {

/// Gaps and gains below are shares of the way from the typical loss to the best.
/// The search has settled once this many sets lie this close to the best.
constexpr std::size_t kSettledSets = 5;
constexpr double kSettledGap = 0.025;
/// With those sets closer than this, more trials pay too seldom to be called likely to.
constexpr double kOpenGap = 0.15;
constexpr double kSmallGain = 0.01;
constexpr double kLargeGain = 0.1;
/// In sets for each varying parameter.
constexpr double kYoungSearch = 4;
constexpr double kMatureSearch = 6;
/// Where fewer have completed, as most were stopped early, a long wait for a gain says little.
constexpr std::size_t kCompletedOfMatureSearch = 3;

}  // namespace

std::optional<bool> more_trials_pay(const Spec& spec, const Cube& cube,
                                    const std::vector<Estimate>& losses, std::int64_t sets) {
  if (losses.size() < kFirstResults) return std::nullopt;
  std::vector<double> values(losses.size());
  std::ranges::transform(losses, values.begin(), &Estimate::loss);
  const double typical = typical_loss(values);
  std::ranges::sort(values);
  const double best = values.front();
  // Results that have been alike from the start say nothing of where better ones may be.
  if (typical == best) return std::nullopt;
  const double gap = (values[kSettledSets - 1] - best) / (typical - best);
  if (gap < kSettledGap) return false;

  // Without learning, as many sets again hold the best of all exactly half of the time.
  const bool learns = spec.search.method == SearchMethod::automatic ||
                      plan_with_method(spec, spec.search.method).learns;
  if (!learns) return std::nullopt;

  double best_before = std::numeric_limits<double>::infinity();
  for (const Estimate& one : losses) {
    if (3 * one.set < 2 * sets) best_before = std::min(best_before, one.loss);
  }
  const double gain_in_last_third = (best_before - best) / (typical - best);
  const double age = static_cast<double>(sets) / static_cast<double>(cube.varying().size());
  const bool gains = gain_in_last_third > kSmallGain;
  const bool few_completed = losses.size() < kCompletedOfMatureSearch * cube.varying().size();
  if (age >= kMatureSearch && !gains && !few_completed) return false;
  const bool promises =
      age < kYoungSearch || gain_in_last_third > kLargeGain || (age < kMatureSearch && gains);
  return promises && gap >= kOpenGap ? std::optional(true) : std::nullopt;
}

}  // namespace tunemq::search
