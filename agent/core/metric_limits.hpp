/// Keeps a worker's reports within the limits on metrics, whichever source they come from.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "schemas/messages/worker_records.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// One for each worker. There is always room for the objectives and the constraints, so that a
/// trial which reports too many other metrics still gets its score.
class MetricLimits {
 public:
  /// Removes the metrics that lie past a limit. If there were any, the notice says so.
  [[nodiscard]] std::optional<Notice> apply(const Spec& spec, WorkerReported& reported);

 private:
  std::set<std::string> other_names_;  ///< Those reported so far that decide no result.
};

}  // namespace tunemq::agent
