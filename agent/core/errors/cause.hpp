/// Finds out from a trial's output why it failed.
///
/// The broker groups errors by their traceback, so one holds nothing that differs between two runs
/// of the same bug: no address, thread id or path of an agent's cache. All text is valid UTF-8 of
/// bounded length. `output` is OutputReader::recent(); `workdir` is the absolute path of the
/// user's code on this agent.
#pragma once

#include <string>
#include <string_view>

#include "agent/core/errors/signals.hpp"
#include "agent/core/output/report_socket.hpp"
#include "schemas/messages/records.hpp"

namespace tunemq::agent {

/// How a process ended.
struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< Not 0 if a signal ended it.

  /// From the status that waitpid gives.
  [[nodiscard]] static ExitStatus of_wait_status(int status);
  /// The code, or 128 plus the signal.
  [[nodiscard]] int as_in_shell() const;
};

/// For a process that failed by itself: the kind is `exception`, `signal`, `launch` or `exit`.
[[nodiscard]] TrialError explain_exit(ExitStatus status, std::string_view output,
                                      std::string_view workdir);

/// Of kind `exception`. A traceback in Python's own form is cut down to the user's frames.
[[nodiscard]] TrialError explain_stated_error(const StatedError& stated, std::string_view output,
                                              std::string_view workdir);

/// The last few lines, for TrialError::log_tail.
[[nodiscard]] std::string log_tail(std::string_view output);

}  // namespace tunemq::agent
