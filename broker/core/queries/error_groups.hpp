/// Groups failed trials by their cause, so that each cause is shown once.
#pragma once

#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"

namespace tunemq::broker {

/// Equal for errors that have one cause, whatever numbers their messages hold.
[[nodiscard]] std::string error_signature(const TrialError& error);

[[nodiscard]] std::vector<ErrorGroup> group_errors(const Experiment& experiment);

}  // namespace tunemq::broker
