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
  /// One side of a box, as indices into an objective's edges.
  struct Side {
    std::size_t low = 0;
    std::size_t high = 0;
  };

  /// Cuts what `rows` leave undominated in the first `objectives` into boxes.
  void slice(const std::vector<std::vector<double>>& rows, std::size_t objectives,
             std::vector<Side>& box);

  std::vector<std::vector<double>> edges_;  ///< By objective, from minus infinity to the reference.
  std::vector<Side> sides_;                 ///< Of all the boxes, one after another.
};

}  // namespace tunemq::search
