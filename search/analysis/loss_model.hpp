/// A Gaussian process that separates what the parameters explain of the losses from their scatter.
///
/// The sampler's model is made to choose trials: it warps the best losses freely, and varies from
/// fit to fit. This one is made to be quoted. It keeps the units of the good losses, counts the
/// runs behind each, and weighs the evidence for its own conclusions.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "search/analysis/scored_sets.hpp"

namespace tunemq::search {

struct Belief {
  double mean = 0;
  double deviation = 0;
};

/// Evidence is the logarithm of a ratio of likelihoods, so 3 means about 20 to 1.
class LossModel {
 public:
  /// `run_noise` is the deviation between runs of one set, if that was measured. The scatter is
  /// then a true property of each set, and otherwise it is taken for noise. Gives nothing if the
  /// losses are all equal or there are too many axes. The cost is cubic in the number of sets.
  /// `cube` outlives the model.
  [[nodiscard]] static std::optional<LossModel> fit(const Cube& cube,
                                                    std::span<const ScoredSet> sets,
                                                    std::optional<double> run_noise);
  LossModel(LossModel&& other) noexcept;
  LossModel& operator=(LossModel&& other) noexcept;
  ~LossModel();

  /// The true loss of the set at this place in `sets`.
  [[nodiscard]] Belief true_loss(std::size_t place) const;
  /// How far the loss rises from one point to the other, in deviations of the losses.
  [[nodiscard]] Belief rise(const Point& from, const Point& to) const;

  /// The deviation of the losses, with the worst ones drawn in.
  [[nodiscard]] double spread() const;
  /// The deviation of what neither the parameters nor the measured noise explain.
  [[nodiscard]] double scatter() const;
  /// How much better the losses are explained with scatter than without. It costs another fit.
  [[nodiscard]] double evidence_for_scatter() const;
  /// How much better they are explained if this varying axis has no effect than if it has one,
  /// whether the fitted one or a small one.
  struct IdleEvidence {
    double against_fitted_effect = 0;
    double against_small_effect = 0;
  };
  [[nodiscard]] IdleEvidence evidence_for_idle(std::size_t axis) const;

 private:
  struct Fit;
  explicit LossModel(std::unique_ptr<const Fit> fit);

  std::unique_ptr<const Fit> fit_;
};

}  // namespace tunemq::search
