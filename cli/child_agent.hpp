#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/files/fd.hpp"
#include "io/net/socket.hpp"
#include "io/process/process.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::cli {

/// The agent of `run` and `local`: a child that takes one experiment's trials. Its stdin is a pipe
/// from this process, so it ends its trials even when this process is killed.
class ChildAgent {
 public:
  struct Options {
    std::string broker;
    std::string state_folder;
    std::string experiment;
    std::vector<std::string> host_flags;
  };

  explicit ChildAgent(const Options& options);
  /// Prints the warnings that nobody took, which say why an agent would not start.
  ~ChildAgent();

  /// Starts the agent, or another if it has died. Fails once they keep dying.
  Result<> keep_running();
  /// The warnings that it has logged since the last call. They pass through here because, written
  /// straight to the terminal, they would land inside the progress display.
  [[nodiscard]] std::vector<std::string> take_warnings() const;
  /// What to poll to learn that it has logged something or has ended.
  [[nodiscard]] std::vector<io::Pollable> pollables() const;
  /// Has it end its trials with their grace, and waits. A further signal skips the grace.
  void stop(const io::Signals& signals);
  /// Has it end its trials within seconds, as if this process had been killed.
  void cut_lifeline() { lifeline_.reset(); }

 private:
  std::vector<std::string> argv_;
  io::Fd lifeline_;
  io::Pipe log_;
  std::optional<io::Child> child_;
  std::vector<Seconds> deaths_;  ///< The times of recent ones.
};

}  // namespace tunemq::cli
