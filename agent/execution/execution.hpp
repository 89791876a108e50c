#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/output/reader.hpp"
#include "agent/core/reconciler.hpp"
#include "agent/execution/launcher.hpp"
#include "agent/execution/supervised_tree.hpp"
#include "agent/metrics_files/metrics_poller.hpp"
#include "agent/workspace/plan_files.hpp"
#include "agent/workspace/uploads.hpp"

namespace tunemq::agent {

/// The parts of an agent that all executions use.
struct ExecutionContext {
  Reconciler& core;
  AgentFolder& agent_folder;
  Background& background;
  SupervisorPool& supervisors;
  PlanFiles& plan_files;
  Launcher& launcher;
  Reservations& reservations;
};

/// Carries out the core's actions for one worker, and tells the core what happens to it: it
/// prepares the files, launches, reads, and stores what is left.
class Execution {
 public:
  Execution(const ExecutionContext& context, const StartWorker& start, const OutputRules& rules);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  /// Removes its files.
  ~Execution();

  void answer(Verdict verdict);
  void end(const EndWorker& action);
  void abandon(Seconds now);
  void inspect(const std::string& request);

  void watch(PollSet& poll_set) const;
  void advance(PollSet& poll_set, Seconds now);

  [[nodiscard]] bool has_processes() const { return stage_ == Stage::running; }
  [[nodiscard]] bool finished() const { return stage_ == Stage::finished; }

 private:
  enum class Stage : std::uint8_t {
    preparing,
    running,
    draining,  ///< The tree is gone; what it wrote is still being read.
    storing,
    finished,
  };

  void prepare(Seconds now);
  /// False while it waits for a device to be vacated, or for a first look at the metrics files.
  Result<bool> launch(Seconds now);
  void skip_launch(std::optional<TrialError> error, Seconds now);
  void on_supervisor_event(supervisor::Event& event, Seconds now);
  void read_output(PollSet& poll_set, Seconds now);
  void pass_on(Output output, Seconds now);
  void read_reports(PollSet& poll_set, Seconds now);
  void accept(const SocketReport& report, Seconds now);
  void read_metrics_files(Seconds now);
  void follow_checkpoint_copy();
  void collect_outcome(Seconds now);
  void finish();
  void fault(TrialError error);
  /// If the error is the machine's fault, keeps further trials away for a while.
  void suspend_if_machine_failed(const std::optional<TrialError>& error);

  /// Null once the core has forgotten it.
  [[nodiscard]] Worker* worker() const;

  ExecutionContext context_;
  WantedWorker wanted_;
  std::shared_ptr<const Job> job_;
  Stage stage_ = Stage::preparing;
  TrialPaths paths_;
  bool has_trial_dir_ = false;

  PlanFiles::Needed plan_files_;
  Task<> fetching_checkpoint_;
  bool cancelled_ = false;
  bool abandoned_ = false;

  std::optional<Cgroup> cgroup_;
  std::unique_ptr<SupervisedTree> tree_;
  std::optional<supervisor::SandboxRules> sandbox_rules_;
  Seconds launched_at_{};
  bool keep_supervisor_ = true;
  OutputReader reader_;
  SocketReader socket_;
  std::deque<Result<SocketMessage>> messages_;
  std::optional<MetricsPoller> metrics_files_;
  bool awaits_answer_ = false;
  bool socket_ended_ = false;
  std::optional<StatedError> stated_error_;

  struct CheckpointCopy {
    Step step;
    std::string archive;
    Task<> task;
  };
  CheckpointCopy checkpoint_copy_;
  std::int64_t checkpoints_copied_ = 0;

  supervisor::Exited exited_;
  WorkerEnded ended_;
  Uploads uploads_;
};

}  // namespace tunemq::agent
