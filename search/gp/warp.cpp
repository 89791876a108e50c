#include "search/gp/warp.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"
#include "search/space/axis.hpp"

namespace tunemq::search {

Warp::Warp(std::span<const double> losses) : excess_(losses.size()) {
  // The losses are halved, because the difference of two of them could overflow.
  std::vector<double> distinct;
  for (const double loss : losses) {
    if (!is_absent(loss)) distinct.push_back(loss / 2);
  }
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const double unit = distinct.size() > 1 ? distinct[distinct.size() / 2] - distinct.front() : 1;

  // An excess above this is compressed logarithmically, so that no power of it overflows.
  constexpr double kFar = 20;
  double worst = 1;
  for (std::size_t index = 0; index < losses.size(); ++index) {
    if (is_absent(losses[index])) continue;
    const double excess = std::min(((losses[index] / 2) - distinct.front()) / unit, 1e300);
    excess_[index] = excess < kFar ? excess : kFar * (1 + std::log(excess / kFar));
    worst = std::max(worst, excess_[index]);
  }
  for (std::size_t index = 0; index < losses.size(); ++index) {
    if (is_absent(losses[index])) excess_[index] = worst;
  }
}

Warped Warp::apply(WarpShape shape) const {
  const double offset = std::exp(shape.log_offset);
  const auto count = static_cast<double>(excess_.size());
  Warped warped;
  warped.targets.reserve(excess_.size());
  double mean = 0;
  for (const double excess : excess_) {
    const double log = std::log1p(excess / offset);
    const bool is_log = std::abs(shape.power) < 1e-9;
    warped.targets.push_back(is_log ? log : std::expm1(shape.power * log) / shape.power);
    warped.log_slope += ((shape.power - 1) * log) - shape.log_offset;
    mean += warped.targets.back() / count;
  }
  double variance = 0;
  for (const double target : warped.targets) variance += (target - mean) * (target - mean) / count;
  const double deviation = variance > 0 ? std::sqrt(variance) : 1;
  for (double& target : warped.targets) target = (target - mean) / deviation;
  warped.log_slope = variance > 0 ? warped.log_slope - (count * std::log(deviation)) : 0;
  return warped;
}

}  // namespace tunemq::search
