/// What the results show of single parameters: a range that is too narrow, or no effect at all.
#pragma once

#include <string>
#include <vector>

#include "search/analysis/advice.hpp"
#include "search/analysis/loss_model.hpp"

namespace tunemq::search {

/// The ranges at whose end `best` lies, with the loss clearly falling towards that end. `model` is
/// that of `sets`.
[[nodiscard]] std::vector<Edge> find_edges(const Cube& cube, const std::vector<ScoredSet>& sets,
                                           const LossModel& model, const Point& best);

/// The parameters that were tried over their whole domain, and changed neither the loss nor the
/// chance that a trial completes and meets the constraints.
[[nodiscard]] std::vector<std::string> find_idle_parameters(
    const Cube& cube, const LossModel& model, const std::vector<Observation>& history);

}  // namespace tunemq::search
