/// The `tunemq agent` process that `run` and `local` start to run their experiments' trials.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/files/fd.hpp"
#include "io/net/socket.hpp"
#include "io/process/process.hpp"
#include "io/process/signals.hpp"
#include "schemas/base/result.hpp"

namespace tunemq::cli {

/// The agent's stdin is a pipe from this process, so it notices when this process is killed, and
/// then ends its trials.
class ChildAgent {
 public:
  struct Options {
    std::string broker;
    std::string state_folder;
    std::vector<std::string> experiments;
    std::vector<std::string> host_flags;
    bool show_output = false;
  };

  using OutputHandler = std::function<void(const std::vector<std::string>& lines)>;

  explicit ChildAgent(const Options& options);
  /// Prints the remaining warnings, which may say why an agent would not start.
  ~ChildAgent();

  /// Starts the agent, or another if it has died. Fails once they keep dying.
  Result<> keep_running();
  /// The warnings that the agent has logged since the last call. The caller prints them: if the
  /// agent wrote to the terminal itself, they would land inside the progress display.
  [[nodiscard]] std::vector<std::string> take_warnings() const;
  /// With `show_output`, the whole lines that trials have printed since the last call, each after
  /// its trial's number. One call returns about a megabyte at most.
  [[nodiscard]] std::vector<std::string> take_output();
  /// What to poll to learn that it has logged something or has ended.
  [[nodiscard]] std::vector<io::Pollable> pollables() const;
  /// Tells the agent to end its trials, and waits until it has exited. A signal that arrives
  /// meanwhile makes it skip their grace period. The remaining output goes to `on_output`.
  void stop(const io::Signals& signals, const OutputHandler& on_output);
  /// Makes the agent end its trials within seconds, as if this process had been killed.
  void close_stdin() { stdin_pipe_.reset(); }

 private:
  std::vector<std::string> argv_;
  io::Fd stdin_pipe_;
  io::Pipe log_;
  io::Pipe output_;  ///< Open only with `show_output`.
  std::string unfinished_line_;
  std::optional<io::Child> child_;
  std::vector<Seconds> exit_times_;  ///< When agents exited recently.
};

}  // namespace tunemq::cli
