/// Decides whether a trial that has reached a rung goes on.
#pragma once

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// The policy's verdict, but under `repeats` the first run of a set to reach a rung decides for
/// all. Judged apart, only the lucky runs would complete, and the set's mean would be too good.
[[nodiscard]] event::TrialJudged judge(const Experiment& experiment, const Trial& trial);

}  // namespace tunemq::broker
