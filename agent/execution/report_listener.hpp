/// The agent's end of a worker's report socket. It passes the trial's messages to the core one at a
/// time, copies the checkpoints that they name, and writes the answers.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "agent/core/output/report_socket.hpp"
#include "agent/execution/trial_output.hpp"
#include "agent/execution/trial_process.hpp"

namespace tunemq::agent {

/// `worker` is null once the core has forgotten the worker.
class ReportListener {
 public:
  /// The parts of the worker's Execution that it uses, which must outlive it.
  struct Parts {
    const ExecutionContext& context;
    const Spec& spec;
    const WantedWorker& wanted;
    const TrialPaths& paths;
    const TrialProcess& process;
    TrialOutput& output;
    Uploads& uploads;
  };

  explicit ReportListener(const Parts& parts) : parts_(parts) {}

  /// Takes messages until one has to wait for its answer, or there are no more.
  void advance(Worker* worker, PollSet& poll_set, Seconds now);
  void answer(Verdict verdict);

  /// Whether the socket should be polled. A trial that writes ahead of its answers is made to wait.
  [[nodiscard]] bool wants_input() const { return !awaits_answer_ && messages_.empty(); }
  [[nodiscard]] bool is_copying_checkpoint() const { return copy_.task.pending(); }
  /// The first error that the trial has written to the socket.
  [[nodiscard]] const std::optional<StatedError>& stated_error() const { return stated_error_; }

 private:
  struct CheckpointCopy {
    Step step;
    std::string archive;
    Task<> task;
  };

  /// Adds to `messages_`, and says whether the socket had anything.
  bool read_socket(Worker* worker, PollSet& poll_set, Seconds now);
  void on_report(const SocketReport& report, Worker* worker, Seconds now);
  void start_checkpoint_copy(const std::string& folder, Step step);
  void follow_checkpoint_copy(Worker* worker);
  void fail_trial(TrialError error, Worker* worker) const;

  Parts parts_;
  SocketReader socket_;
  std::deque<Result<SocketMessage>> messages_;
  bool awaits_answer_ = false;
  bool last_line_ended_ = false;
  std::optional<StatedError> stated_error_;
  CheckpointCopy copy_;
  std::int64_t copies_started_ = 0;
};

}  // namespace tunemq::agent
