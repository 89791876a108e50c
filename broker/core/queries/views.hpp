/// What is derived from one experiment for users and samplers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Without what depends on the moment: why it waits, and the time of a running attempt.
[[nodiscard]] TrialRecord make_record(const Experiment& experiment, const Trial& trial);
[[nodiscard]] std::optional<TrialRecord> best_record(const Experiment& experiment);
[[nodiscard]] std::vector<AttemptRecord> attempt_records(const Experiment& experiment,
                                                         const Trial& trial);

/// The latest value of each metric; under `score: best`, the values reported with that score.
[[nodiscard]] Metrics final_metrics(const Spec& spec, const Trial& trial);

/// What is known of a parameter set, over its repeats.
[[nodiscard]] search::Observation observe(const Experiment& experiment, std::int64_t set);

/// The completed trial that stands for a set whose outcome is `completed`: its best.
[[nodiscard]] const Trial& representative(const Experiment& experiment, std::int64_t set);

/// Equal for errors that have one cause, whatever numbers their messages hold.
[[nodiscard]] std::string error_signature(const TrialError& error);
[[nodiscard]] std::vector<ErrorGroup> group_errors(const Experiment& experiment);

}  // namespace tunemq::broker
