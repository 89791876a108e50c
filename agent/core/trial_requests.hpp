/// Answers a trial that asks for a parameter, attaches attributes or prunes itself. No answer waits
/// for the broker, which learns of each request from a record.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "agent/core/output/report_socket.hpp"

namespace tunemq::agent {

struct RequestOutcome {
  std::string
      answer;  ///< `{"value": 0.003}`, `{"ok": true}` or `{"error": "..."}`, with a newline.
  std::optional<WorkerUpdate> record;  ///< Absent if the broker has nothing new to learn.
  std::optional<TrialError> error;     ///< The request is refused, which fails the trial.
};

/// One for each worker.
class TrialRequests {
 public:
  /// Without `may_record`, as under an older broker, a request that needs a record is refused.
  [[nodiscard]] RequestOutcome answer(const TrialRequest& request, const WantedWorker& wanted,
                                      bool may_record);

 private:
  Result<RequestOutcome> suggest(const SuggestRequest& request, const WantedWorker& wanted);
  Result<RequestOutcome> set_attrs(const AttrsRequest& request, const WantedWorker& wanted);

  std::map<std::string, WorkerAsked> asked_;  ///< By name.
  std::size_t asked_bytes_ = 0;
  Map attrs_;
};

}  // namespace tunemq::agent
