/// Expected improvement: the acquisition function that rates a candidate by what it is likely to
/// add to the results so far.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/gp/gaussian_process.hpp"

namespace tunemq::search {

/// The expected gain in dominated hypervolume, exact for independent normal predictions. With one
/// objective that is the expected improvement on the best loss.
class Improvement {
 public:
  /// Only losses below `reference` count. Dominated rows of `losses` do no harm.
  Improvement(std::vector<std::vector<double>> losses, const std::vector<double>& reference);

  /// `predictions` has one entry for each objective.
  [[nodiscard]] double expected(std::span<const Prediction> predictions) const;

 private:
  /// The extent of a box in one objective, as two indices into that objective's `edges_`.
  struct Side {
    std::size_t low = 0;
    std::size_t high = 0;
  };

  /// Divides the region that `rows` do not dominate into boxes, and appends them to `sides_`. It
  /// handles the first `objectives` objectives; `box` already holds the sides of the others.
  void slice(const std::vector<std::vector<double>>& rows, std::size_t objectives,
             std::vector<Side>& box);

  /// For each objective, the sorted bounds of the boxes, from minus infinity to the reference.
  std::vector<std::vector<double>> edges_;
  std::vector<Side> sides_;  ///< The sides of all boxes, one box after another.
};

}  // namespace tunemq::search
