/// Resolves what a spec leaves open: the method, and how many sets to try.
#pragma once

#include <optional>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// Plans a new experiment, and makes the checks that parse_spec cannot, since they depend on the
/// search.
Result<SearchPlan> plan_experiment(const Spec& spec, const std::optional<ItemList>& items);

/// Plans an existing experiment for its next spec and items, or for the parameters that its trials
/// ask for. It keeps its method, unless the spec names another or `auto` chose one that cannot
/// serve the new space.
Result<SearchPlan> plan_again(const Experiment& experiment, const Spec& spec,
                              const event::Submission& next, const Space& asked);

}  // namespace tunemq::broker
