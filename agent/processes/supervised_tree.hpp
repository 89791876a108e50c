/// The agent's handle on one process tree, which is a trial or a `setup` script that runs under a
/// supervisor. It owns the pipes and the socket through which the tree talks. No call blocks.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/core/errors/cause.hpp"
#include "agent/core/watchdog.hpp"
#include "agent/poll_set.hpp"
#include "agent/processes/output_pipes.hpp"
#include "agent/processes/report_connection.hpp"
#include "agent/processes/supervisor_pool.hpp"

namespace tunemq::agent {

class SupervisedTree {
 public:
  /// Sends the request to a supervisor from the pool, with that supervisor's stack file filled in.
  ///
  /// If the tree `is_short`, its first milliseconds are quiet: its output waits in the pipes, and
  /// our copies of its descriptors stay open. Such a job then wakes the agent only with its exit,
  /// and not also for its output and for each end of file.
  static Result<std::unique_ptr<SupervisedTree>> start(SupervisorPool& supervisors,
                                                       const WarmProcess& warm_process,
                                                       supervisor::LaunchRequest request,
                                                       Seconds now, bool is_short = false);
  SupervisedTree(const SupervisedTree&) = delete;
  SupervisedTree& operator=(const SupervisedTree&) = delete;
  /// Ends the tree if it is still there.
  ~SupervisedTree();

  void watch(PollSet& poll_set, bool reports_too) const;
  /// The last event is always one `Exited`, even if the supervisor is killed or stuck.
  [[nodiscard]] std::optional<supervisor::Event> next_event(PollSet& poll_set, Seconds now);

  /// Whether next_event() has returned `Exited`.
  [[nodiscard]] bool is_gone() const { return state_ == State::exited || state_ == State::lost; }

  /// These two read once in each turn of the loop, and then return nothing. After `Exited`, they
  /// return all that is left, piece by piece.
  [[nodiscard]] std::vector<OutputPiece> read_output(PollSet& poll_set);
  [[nodiscard]] std::string read_reports(PollSet& poll_set);
  /// What the tree has printed until this moment, whatever the last poll said.
  [[nodiscard]] std::vector<OutputPiece> read_output_now() { return output_.read(); }

  void answer(std::string_view line) { reports_.answer(line); }
  void send(const supervisor::Request& request);
  /// After `Exited`, gives the supervisor and its warm process back to the pool for another launch.
  void recycle(Seconds now);

  /// After `Exited`, the status as a shell gives it, if the tree ran and its supervisor saw it end.
  [[nodiscard]] std::optional<std::int64_t> exit_status(const supervisor::Exited& exited) const;
  /// After `Exited`, the error with which the tree failed by itself, if it did.
  [[nodiscard]] std::optional<TrialError> explain(const supervisor::Exited& exited,
                                                  std::string_view output,
                                                  std::string_view workdir) const;

 private:
  /// The moves between states are these:
  ///
  ///     supervised -> exited     the supervisor sends `Exited`
  ///     supervised -> orphaned   its channel closes first, because it was killed
  ///     orphaned   -> lost       the agent has killed every process that it left
  enum class State : std::uint8_t {
    supervised,  ///< The tree runs under its supervisor.
    orphaned,    ///< The supervisor has died, and processes of the tree may remain.
    exited,      ///< The tree is gone, and the supervisor can run another.
    lost,        ///< The tree is gone, and so is the supervisor.
  };

  SupervisedTree(SupervisorPool& supervisors, SupervisorProcess process, OutputPipes output,
                 ReportConnection reports, Seconds now);
  [[nodiscard]] std::optional<supervisor::Event> receive_event(PollSet& poll_set, Seconds now);
  void end_quiet_start();

  SupervisorPool* supervisors_;
  std::optional<SupervisorProcess> supervisor_;  ///< Absent after `recycle`.
  State state_ = State::supervised;
  OutputPipes output_;
  ReportConnection reports_;
  Seconds last_event_at_;
  std::optional<Seconds> quiet_until_;
  io::Fd trials_report_end_;  ///< Held during the quiet start.
  bool channel_readable_ = false;
};

/// The error of a trial for which the agent could not do something. If the machine is at fault,
/// its kind is `lost` in place of `kind`, so that the trial is tried again.
[[nodiscard]] TrialError as_trial_error(const Failure& failure, ErrorKind kind,
                                        const std::string& type = "",
                                        const std::string& prefix = "");

[[nodiscard]] TreeUsage as_tree_usage(const supervisor::Usage& usage);

/// The stacks from a supervisor as valid UTF-8, with paths relative to `workdir`.
[[nodiscard]] std::string tidy_stacks(std::string stacks, const std::string& workdir);

}  // namespace tunemq::agent
