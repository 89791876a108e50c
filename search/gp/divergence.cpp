#include "search/gp/divergence.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "search/analysis/scored_sets.hpp"

namespace tunemq::search {
namespace {

/// A gap is wide if it is this many times both the size and the range of the losses below it.
constexpr double kWideGap = 30;

/// The highest loss below the first wide gap; `losses` are in the order of their trials. Those
/// below the gap must be a third of all, or include an early one. Otherwise they may be a few that
/// the search has brought close to 0, beside which all others would look diverged.
std::optional<double> highest_sound_loss(std::vector<double> losses) {
  if (losses.empty()) return std::nullopt;
  const double early =
      std::ranges::min(std::span(losses).first(std::min(kFirstResults, losses.size())));
  std::ranges::sort(losses);
  for (std::size_t above = 3; above < losses.size(); ++above) {
    if (above < losses.size() / 3 && losses[above] <= early) continue;
    const double highest = losses[above - 1];
    const double scale = std::max(highest - losses.front(), std::abs(highest));
    if (scale > 0 && losses[above] - highest > kWideGap * scale) return highest;
  }
  return std::nullopt;
}

}  // namespace

void count_huge_losses_as_failures(EncodedTrials& results, std::deque<EncodedTrial>& copies) {
  std::vector<double> losses;
  for (const EncodedTrial* result : results) {
    if (result->outcome == Outcome::completed) losses.push_back(result->losses.front());
  }
  const std::optional<double> limit = highest_sound_loss(std::move(losses));
  if (!limit) return;
  for (const EncodedTrial*& result : results) {
    if (result->outcome != Outcome::completed || result->losses.front() <= *limit) continue;
    EncodedTrial& copy = copies.emplace_back(*result);
    copy.outcome = Outcome::failed;
    copy.losses.clear();
    result = &copy;
  }
}

}  // namespace tunemq::search
