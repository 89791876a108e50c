/// Hints say that an experiment may not be doing what its user wants, and what to change.
///
/// Each is a pure function of the state, and takes no longer for a larger experiment. A sound
/// experiment gets none, so a hint waits for more evidence than one trial can give by chance.
#pragma once

#include <string>
#include <vector>

#include "broker/core/state.hpp"
#include "search/analysis/advice.hpp"

namespace tunemq::broker {

using Hints = std::vector<std::string>;

/// All that hold now, those that put results in doubt first.
[[nodiscard]] Hints hints_for(const State& state, const Experiment& experiment);

/// Those that rest on a model of the results. They are made with each analysis, and kept in it.
[[nodiscard]] Hints hints_from_advice(const Experiment& experiment, const search::Advice& advice);

/// The groups of hints, each in the file of its name. They add to `hints`.
void hint_at_scores(const Experiment& experiment, Hints& hints);
void hint_at_early_stopping(const Experiment& experiment, Hints& hints);
void hint_at_resources(const State& state, const Experiment& experiment, Hints& hints);

}  // namespace tunemq::broker
