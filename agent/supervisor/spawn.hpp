/// Starts the first process of a trial, with all its limits in place before it runs.
#pragma once

#include "agent/supervisor/messages.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::supervisor {

/// The descriptors that a new process gets. Its stdin is the caller's.
struct Descriptors {
  int output = -1;   ///< Becomes 1.
  int errors = -1;   ///< Becomes 2.
  int reports = -1;  ///< Becomes 3.
  int server = -1;   ///< Becomes 4, for a fork server.
  /// It stays in the caller's process group, so that it can use the caller's terminal.
  bool foreground = false;
};

/// Starts `command` in a process group of its own, with the cores, user and sandbox of `launch`,
/// and returns its pid. It can gain no privileges, and dies if the supervisor does.
Result<int> spawn(const ProcessCommand& command, const LaunchRequest& launch,
                  const Descriptors& descriptors);

}  // namespace tunemq::supervisor
