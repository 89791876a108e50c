/// A worker's processes: it launches them, follows their supervisor, and says how they ended.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/execution/execution_context.hpp"
#include "agent/processes/supervised_tree.hpp"
#include "agent/workspace/trial_folders.hpp"

namespace tunemq::agent {

class TrialProcess {
 public:
  /// Makes the trial's folder and input files, and starts its command. The result is null while
  /// another experiment's warm process is still giving up a device, and the caller tries again.
  static Result<std::unique_ptr<TrialProcess>> launch(const ExecutionContext& context,
                                                      std::shared_ptr<const ParsedPlan> plan,
                                                      Worker& worker, TrialFolders& folders,
                                                      Seconds now);

  [[nodiscard]] SupervisedTree& tree() const { return *tree_; }
  /// Present for a strict trial.
  [[nodiscard]] const std::optional<supervisor::SandboxRules>& sandbox() const { return sandbox_; }

  void end(const EndWorker& action);
  /// Passes the supervisor's events on to the core, and says whether every process is now gone.
  [[nodiscard]] bool follow_supervisor(Worker& worker, PollSet& poll_set, Seconds now);

  [[nodiscard]] bool exited_cleanly() const { return exited_.status == 0; }
  /// Once they are gone: what they used, and their error if they failed by themselves. `output` is
  /// the end of the log, and `stated_error` what the trial wrote to its report socket.
  [[nodiscard]] WorkerEnded describe_end(std::string_view output,
                                         const std::optional<StatedError>& stated_error) const;
  /// What may explain a failure, and is not worth saying otherwise.
  [[nodiscard]] const std::optional<Notice>& failure_notice() const { return failure_notice_; }
  /// Once they are gone: the stacks that an EndWorker asked for.
  [[nodiscard]] std::string stacks() const { return tidy_stacks(exited_.stacks, workdir_); }

 private:
  TrialProcess(const ExecutionContext& context, std::shared_ptr<const ParsedPlan> plan)
      : context_(&context), plan_(std::move(plan)) {}
  void on_exit(supervisor::Exited exited, Seconds now);

  const ExecutionContext* context_;
  std::shared_ptr<const ParsedPlan> plan_;
  std::string workdir_;
  std::int64_t memory_limit_ = 0;
  std::optional<supervisor::SandboxRules> sandbox_;
  std::optional<Cgroup> cgroup_;  ///< Declared before the tree, so that it is removed after it.
  std::unique_ptr<SupervisedTree> tree_;
  std::optional<Notice> failure_notice_;
  bool reuse_supervisor_ = true;
  // By the real clock, since the trial may run on while the agent is stopped.
  Seconds launched_at_{};
  Seconds exited_at_{};
  supervisor::Exited exited_;
};

}  // namespace tunemq::agent
