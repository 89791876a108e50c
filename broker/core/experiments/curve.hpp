/// A trial's curve is its reports. These functions keep its score and latest metrics in step with
/// it.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Adds a report, or merges it into the last if it has that step. Says whether it holds the first
/// objective.
bool add_to_curve(const Spec& spec, Trial& trial, const Report& report);

/// Replaces the trial's curve by those of `reports` that lie at or before `last`.
void set_curve(const Spec& spec, Trial& trial, const std::vector<Report>& reports, Step last);

/// With `score: best`, the step that gave the trial's score, if that is finite.
[[nodiscard]] std::optional<Step> scored_step(const Spec& spec, const Trial& trial);

/// The step that would give the score if the trial went back to its latest checkpoint.
[[nodiscard]] std::optional<Step> scored_step_up_to_checkpoint(const Spec& spec,
                                                               const Trial& trial);

inline constexpr Step kBeforeAnyStep{-std::numeric_limits<double>::infinity()};
inline constexpr Step kAfterAnyStep{std::numeric_limits<double>::infinity()};

}  // namespace tunemq::broker
