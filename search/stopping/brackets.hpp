/// The shapes of Hyperband's brackets.
#pragma once

#include <cstddef>
#include <vector>

#include "search/stopping/policy.hpp"

namespace tunemq::search {

/// How many trials reach each of the bracket's rungs.
[[nodiscard]] std::vector<std::size_t> rung_sizes(const BracketShape& shape, double reduction);

/// The steps that all its trials train, when they resume from checkpoints.
[[nodiscard]] double bracket_cost(const BracketShape& shape, double reduction);

/// One round of brackets, from the one that gives all trials the full budget to the one that stops
/// them earliest. Without `rules.budget`, the sizes are those of the Hyperband paper's formula.
/// With it, they are scaled so that `plan.slots` workers take as long as that many full trainings;
/// where that is too little for all brackets, those that try the fewest trials are left out.
[[nodiscard]] std::vector<BracketShape> shape_brackets(const EarlyStopping& rules,
                                                       const StepPlan& plan);

/// Drops the error of floating-point arithmetic: 0.30000000000000004 becomes 0.3.
[[nodiscard]] Step without_rounding_error(Step step);

}  // namespace tunemq::search
