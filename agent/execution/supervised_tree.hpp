#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/core/errors/cause.hpp"
#include "agent/core/watchdog.hpp"
#include "agent/execution/supervisor_pool.hpp"
#include "agent/poll_set.hpp"

namespace tunemq::agent {

/// The agent's side of one launch: a trial, or a `setup` script. Nothing here blocks. Dropping it
/// early ends the tree.
class SupervisedTree {
 public:
  /// Sets `launch.stack_file`, and tells the processes of it.
  static Result<std::unique_ptr<SupervisedTree>> start(SupervisorPool& supervisors,
                                                       const WarmProcess& warm_process,
                                                       supervisor::LaunchRequest launch,
                                                       Seconds now);
  SupervisedTree(const SupervisedTree&) = delete;
  SupervisedTree& operator=(const SupervisedTree&) = delete;
  ~SupervisedTree();

  void watch(PollSet& poll_set, bool reports_too) const;
  /// Ends with one `Exited`, even if the supervisor is killed or stuck.
  [[nodiscard]] std::optional<supervisor::Event> next_event(PollSet& poll_set, Seconds now);
  /// Empty if there is nothing now. After `Exited`, each gives all that is left, piece by piece.
  [[nodiscard]] std::string read_output(PollSet& poll_set);
  [[nodiscard]] std::string read_reports(PollSet& poll_set);

  /// Dropped if the trial has left many answers unread.
  void answer(std::string_view line) const;
  void send(const supervisor::Request& order);
  /// After `Exited`, keeps the supervisor and its warm process for another launch.
  void recycle(Seconds now);

  /// After `Exited`: why it failed by itself, if it did.
  [[nodiscard]] std::optional<TrialError> explain(const supervisor::Exited& exited,
                                                  std::string_view output,
                                                  std::string_view workdir) const;

 private:
  SupervisedTree(SupervisorPool& supervisors, SupervisorProcess one, io::Fd output, io::Fd reports,
                 Seconds now);
  std::string read(io::Fd& source, PollSet& poll_set) const;

  SupervisorPool* supervisors_;
  std::optional<SupervisorProcess> supervisor_;
  io::Fd output_;
  io::Fd reports_;
  Seconds heard_at_;
  bool readable_ = false;
  bool exited_ = false;
  bool supervisor_lost_ = false;
};

/// The error of a trial for which the agent could not do something. If the machine is at fault,
/// its kind is `lost` in place of `kind`, so that the trial is tried again.
[[nodiscard]] TrialError as_trial_error(const Failure& failure, ErrorKind kind,
                                        const std::string& type = "",
                                        const std::string& prefix = "");

[[nodiscard]] TreeUsage as_tree_usage(const supervisor::Usage& usage);

/// A supervisor's text as valid UTF-8, with paths relative to `workdir`.
[[nodiscard]] std::string tidy_stacks(std::string stacks, const std::string& workdir);

}  // namespace tunemq::agent
