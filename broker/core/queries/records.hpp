/// Turns trials and attempts into the records that users read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Rounds a duration for display, since sums of durations have long tails of digits.
[[nodiscard]] Seconds to_microseconds(Seconds time);

/// Without what depends on the moment: why it waits, and the time of a running attempt.
[[nodiscard]] TrialRecord make_record(const Experiment& experiment, const Trial& trial);
[[nodiscard]] std::optional<TrialRecord> best_record(const Experiment& experiment);
[[nodiscard]] std::vector<AttemptRecord> attempt_records(const Experiment& experiment,
                                                         const Trial& trial);

}  // namespace tunemq::broker
