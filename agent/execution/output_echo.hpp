/// `tunemq agent --show-output`: copies trials' lines to the agent's stdout. A thread of its own
/// does the writing, so a slow or stopped reader never holds up the agent's loop or a trial.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "schemas/messages/records.hpp"

namespace tunemq::agent {

class OutputEcho {
 public:
  OutputEcho();
  OutputEcho(const OutputEcho&) = delete;
  OutputEcho& operator=(const OutputEcho&) = delete;
  /// Waits for the queued lines to be written, for as long as the reader keeps taking them.
  ~OutputEcho();

  /// Queues each line of `text` as `[TRIAL] LINE`, without its control characters. While the queue
  /// is full, lines are left out, and one line in their place says how many.
  void show(TrialNumber trial, std::string_view text);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;  ///< Shared with the thread, which may outlive this object.
};

}  // namespace tunemq::agent
