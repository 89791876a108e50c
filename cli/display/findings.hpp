/// Says what a search has found: its best trial, the set to use, and whether to go on.
#pragma once

#include <optional>
#include <string>

#include "cli/display/views.hpp"

namespace tunemq::cli {

/// The best trial's exact parameters, the command that runs it again, and the recommended set if
/// noise makes that another matter. `status.best` must be set.
[[nodiscard]] Lines best_lines(const Experiment& experiment, const ExperimentStatus& status,
                               const BrokerArguments& broker);

/// Names the recommended set and the score to expect of it. Nothing without noise, where the
/// recommendation is simply the best trial.
[[nodiscard]] std::optional<std::string> describe_recommendation(const Spec& spec,
                                                                 const ExperimentStatus& status);

/// A sentence if the best trial ran before the latest change to the space, the code or the data.
[[nodiscard]] std::optional<std::string> warn_of_earlier_revision(const ExperimentStatus& status);

/// `2, from trial 30 on: params.lr: ...`
[[nodiscard]] std::string describe_revision(const ExperimentStatus& status);

}  // namespace tunemq::cli
