/// Parses the lines that a trial writes to its report socket, which are one JSON object each.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/messages/agent_messages.hpp"

namespace tunemq::agent {

/// `{"step": 3, "metrics": {"loss": 0.3}, "checkpoint": "DIR", "done": true}`. Any field may be
/// absent. With no metrics it saves a checkpoint, carries a notice or only asks for the verdict.
struct SocketReport {
  std::optional<Step> step;
  Metrics metrics;  ///< The names of nested maps are joined by `/`.
  std::optional<std::string> checkpoint;
  bool done = false;
  /// The framework that it was captured from, or `metrics_file`. Empty for the script's own report.
  std::string source;
  bool last = false;     ///< The training ends with this step anyway.
  bool counted = false;  ///< A capture made `step` by counting, since the script gave none.
  bool shifted = false;  ///< A capture added 1 to `step`, since the script counts from 0.
  std::optional<Notice> notice;
};

/// `{"error": {"type": "ValueError", "message": "...", "traceback": "..."}}`: the trial says why
/// it fails. See explain_stated_error().
struct StatedError {
  std::string type;
  std::string message;
  std::string traceback;
};

/// `{"suggest": "lr", "domain": {"uniform": [0, 1]}}`
struct SuggestRequest {
  std::string name;
  Value domain;
};

/// `{"attrs": {"note": "x"}}`
struct AttrsRequest {
  Map attrs;
};

/// `{"prune": "reason"}`
struct PruneRequest {
  std::string reason;
};

/// A line that is answered in JSON; see TrialRequests. The Failure stands for a line that is meant
/// as one of the others, and cannot be read.
using TrialRequest = std::variant<SuggestRequest, AttrsRequest, PruneRequest, Failure>;

using SocketMessage = std::variant<SocketReport, StatedError, TrialRequest>;

/// A failure's message is fit to be the trial's error: it quotes the line and shows a right one.
Result<SocketMessage> parse_socket_line(std::string_view line);

/// Cuts the socket's bytes into lines and parses them, in bounded memory.
class SocketReader {
 public:
  /// One entry for each line that is not blank. A line above limits::kReportBytes is a failure.
  [[nodiscard]] std::vector<Result<SocketMessage>> feed(std::string_view bytes);

 private:
  std::string line_;
  bool skipping_ = false;  ///< Set until the end of a line that was too long.
};

}  // namespace tunemq::agent
