/// Decides whether the losses are noisy, and estimates each set's true loss.
#pragma once

#include <optional>
#include <vector>

#include "search/analysis/advice.hpp"
#include "search/analysis/loss_model.hpp"
#include "search/analysis/scored_sets.hpp"

namespace tunemq::search {

/// A rugged grid with no noise scatters as a noisy one does, hence the two signs in between.
enum class NoiseSign : std::uint8_t {
  none,
  slight,  ///< Scores get errors, but the best trial is still taken for the best set.
  likely,  ///< Sets are ranked by their estimates.
  clear,   ///< Leaders may also be said to tie.
};

struct Estimates {
  std::vector<ScoredSet> sets;   ///< All of them, or of a long history the best and a sample.
  std::vector<Estimate> losses;  ///< One for each set. Without noise, its own loss.
  NoiseSign noise = NoiseSign::none;
  bool is_noise_measured = false;  ///< Between runs of one set, and not inferred from the model.
  std::optional<LossModel> model;  ///< Of `sets`.
};

/// `sets` is not empty. Unless `parameters_explain`, only repeated runs can show noise.
[[nodiscard]] Estimates estimate_losses(const Cube& cube, std::vector<ScoredSet> sets,
                                        bool parameters_explain);

}  // namespace tunemq::search
