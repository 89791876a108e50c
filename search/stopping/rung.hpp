/// A rung is a step at which trials are compared. This ranks the trials that have reached one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <queue>
#include <string_view>
#include <utility>
#include <vector>

#include "schemas/base/units.hpp"

namespace tunemq::search {

inline constexpr double kWorstLoss = std::numeric_limits<double>::infinity();
inline constexpr std::string_view kDiverged = "it had no finite score at its rung";

/// A loss that is not finite ranks last.
[[nodiscard]] inline double rankable_loss(double loss) {
  return std::isfinite(loss) ? loss : kWorstLoss;
}

/// How many of `count` go on: one in `reduction`, and at least one.
[[nodiscard]] inline std::size_t survivors(std::size_t count, double reduction) {
  const auto share = static_cast<std::size_t>((static_cast<double>(count) / reduction) + 1e-9);
  return std::max<std::size_t>(1, share);
}

/// The losses of trials at one step. Two heaps keep the cut-off at hand however many there are.
class Rung {
 public:
  /// Of equal losses, the earlier trial ranks first.
  using Entry = std::pair<double, TrialNumber>;

  explicit Rung(double reduction) : reduction_(reduction) {}

  void add(TrialNumber trial, double loss) {
    leaders_.emplace(rankable_loss(loss), trial);
    others_.push(leaders_.top());
    leaders_.pop();
    while (leaders_.size() < survivors(size(), reduction_)) {
      leaders_.push(others_.top());
      others_.pop();
    }
  }

  [[nodiscard]] std::size_t size() const { return leaders_.size() + others_.size(); }
  /// The worst of those that go on. The rung is not empty.
  [[nodiscard]] const Entry& cutoff() const { return leaders_.top(); }
  /// The best of those that do not go on; there must be one. With a reduction of 2, the median.
  [[nodiscard]] const Entry& first_behind() const { return others_.top(); }

 private:
  double reduction_;
  std::priority_queue<Entry> leaders_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> others_;
};

}  // namespace tunemq::search
