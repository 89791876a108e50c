/// What a spec says about the metrics that its trials give.
#pragma once

#include <string>
#include <vector>

#include "schemas/spec/spec.hpp"

namespace tunemq {

/// The objectives first, then the metrics of `constraints` and of `metrics`, each once.
[[nodiscard]] std::vector<std::string> recorded_metrics(const Spec& spec);

/// Whether trials that ran at once would write the same `metrics_file`, and so read each other's
/// scores. Such trials run one at a time.
[[nodiscard]] bool shares_metrics_file(const Spec& spec);

}  // namespace tunemq
