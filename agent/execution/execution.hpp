/// Takes one worker through its stages on this machine. It carries out the core's actions for the
/// worker and tells the core what happens, by means of these parts:
///
///     PlanFiles, TrialFolders   the files that the worker needs
///     TrialProcess              its processes
///     TrialOutput               what it prints
///     ReportListener            its report socket and its checkpoints
///     MetricsPoller             its `metrics_file`
///     Uploads                   what goes to the broker's blob store
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "agent/execution/execution_context.hpp"
#include "agent/execution/report_listener.hpp"
#include "agent/execution/trial_output.hpp"
#include "agent/execution/trial_process.hpp"
#include "agent/metrics_files/metrics_poller.hpp"
#include "agent/workspace/trial_folders.hpp"
#include "agent/workspace/uploads.hpp"

namespace tunemq::agent {

class Execution {
 public:
  /// `context` must outlive it.
  Execution(const ExecutionContext& context, const StartWorker& start, const OutputRules& rules);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  // The core's actions.
  void answer(Verdict verdict);
  void end(const EndWorker& action);
  void abandon(Seconds now);
  void inspect(const std::string& request);

  void watch(PollSet& poll_set) const;
  void advance(PollSet& poll_set, Seconds now);

  [[nodiscard]] bool has_processes() const { return stage_ == Stage::running; }
  [[nodiscard]] bool finished() const { return stage_ == Stage::finished; }

 private:
  /// A worker goes through these in order. One that cannot be launched skips to `storing`.
  enum class Stage : std::uint8_t {
    preparing,  ///< Its files are being fetched, or `setup` is running.
    running,    ///< It has processes.
    draining,   ///< Its processes are gone, and what they wrote is still being read.
    storing,    ///< Its log, checkpoints and artifacts are being uploaded.
                ///< After a failure, the files that it ran from are checked too.
    finished,   ///< The core has been told of its end.
  };

  void prepare(Seconds now);
  void launch(Seconds now);
  /// Ends a worker that never had a process. Without an error, it was cancelled.
  void skip_launch(std::optional<TrialError> error, Seconds now);
  void on_exit();
  void read_metrics_files(Seconds now);
  [[nodiscard]] bool has_more_to_read() const;
  void read_from_process(PollSet& poll_set, Seconds now);
  void collect_outcome(Seconds now);
  /// Starts to find out whether the agent's own files are to blame for a failure.
  void check_own_files();
  /// If they are, makes the failure one of the machine, so that the trial is tried again.
  void blame_own_files();
  void report_end();

  /// Null once the core has forgotten it, which it never does before the stage `draining`.
  [[nodiscard]] Worker* worker() const;

  const ExecutionContext& context_;
  WantedWorker wanted_;
  std::shared_ptr<const ParsedPlan> plan_;
  Stage stage_ = Stage::preparing;
  bool cancelled_ = false;
  bool abandoned_ = false;

  std::int64_t folder_generation_;  ///< That of the agent's folder when it began.
  NeededFiles plan_files_;
  TrialFolders folders_;
  Uploads uploads_;
  TrialOutput output_;
  std::optional<MetricsPoller> metrics_files_;  ///< Only rank 0 has one.
  // These two exist in the stages `running` and `draining`.
  std::unique_ptr<TrialProcess> process_;
  std::optional<ReportListener> reports_;

  WorkerEnded ended_;
  std::string stacks_;
};

}  // namespace tunemq::agent
