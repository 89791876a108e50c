#include "search/gp/divergence.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace tunemq::search {
namespace {

/// A gap is wide if it is this many times both the size and the range of the losses below it.
constexpr double kWideGap = 30;

/// The highest loss below the first wide gap. The losses below it must be a fair share of all, or
/// the first few good results would make all the others look diverged.
std::optional<double> highest_sound_loss(std::vector<double> losses) {
  std::ranges::sort(losses);
  for (std::size_t above = std::max<std::size_t>(3, losses.size() / 3); above < losses.size();
       ++above) {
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
