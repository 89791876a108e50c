/// The results of trials and parameter sets, in the form in which they are ranked and learnt from.
#pragma once

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// The latest value of each metric; under `score: best`, the values reported with that score.
[[nodiscard]] Metrics final_metrics(const Spec& spec, const Trial& trial);

/// What is known of a parameter set, over its repeats.
[[nodiscard]] search::Observation observe(const Experiment& experiment, std::int64_t set);

/// The losses of a set that can be the best: all its runs have ended, some completed, and it is
/// feasible. With `repeats`, a single run of `confirm` cannot stand beside the means.
[[nodiscard]] std::optional<std::vector<double>> losses_if_ranked(const Experiment& experiment,
                                                                  std::int64_t set);

/// The completed trial that stands for a set whose outcome is `completed`: its best.
[[nodiscard]] const Trial& best_run_of(const Experiment& experiment, std::int64_t set);

/// How far the metrics miss the constraints: the sum of their relative distances to the bounds,
/// where a missing metric counts as 1. It is 0 if they meet them.
[[nodiscard]] double violation(const Spec& spec, const Metrics& metrics);

}  // namespace tunemq::broker
