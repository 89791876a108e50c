/// What a spec says about the metrics that its trials give.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The objectives first, then the metrics of `constraints`, `metrics` and `cost`, each once.
[[nodiscard]] std::vector<std::string> recorded_metrics(const Spec& spec);

/// Whether trials that ran at once would write the same `metrics_file`, and so read each other's
/// scores. Such trials run one at a time.
[[nodiscard]] bool shares_metrics_file(const Spec& spec);

/// The error `no_score` or `diverged`, if an objective has no finite value in a trial's final
/// `metrics`. Its message lists `seen_names`, which the trial printed, and ends with `advice`.
[[nodiscard]] std::optional<TrialError> check_scores(std::span<const Objective> objectives,
                                                     const Metrics& metrics,
                                                     const std::vector<std::string>& seen_names,
                                                     const std::optional<std::string>& advice);

}  // namespace tunemq
