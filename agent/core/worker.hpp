#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/core/notices.hpp"
#include "agent/core/record_queue.hpp"
#include "agent/core/watchdog.hpp"

namespace tunemq::agent {

enum class ReportSource : std::uint8_t {
  printed,     ///< Printed, or read from a metrics file: nothing waits for an answer.
  socket,      ///< It waits for an answer.
  checkpoint,  ///< From the socket too. Its answer also waits for `on_captured`.
  superseded,  ///< From the socket, with nothing to record. It only waits for an answer.
};

/// The life of one worker: what its reports are answered, when it is ended, and how it has ended.
/// Inputs only change its state; `advance` then says what is to be done.
class Worker {
 public:
  enum class Phase : std::uint8_t {
    queued,    ///< It waits for room.
    reserved,  ///< A rank above 0 waits for the rendezvous.
    running,   ///< It is being prepared, or has a process tree.
    storing,   ///< The tree is gone; its files are on their way.
    ended,     ///< Its last record is queued.
  };

  Worker(WantedWorker wanted, std::shared_ptr<const Job> job);

  // From the process. A worker in `Phase::running` has at most one report unanswered.
  void on_launched(Seconds now);
  void on_output(Seconds now);
  void on_usage(const TreeUsage& usage, Seconds now);
  void on_report(WorkerReported reported, ReportSource source, Seconds now);
  /// The checkpoint's folder is copied, so the trial may change it.
  void on_captured() { capturing_ = false; }
  void on_checkpoint_stored(Checkpoint checkpoint);
  /// The notice goes to the broker with the next report, or with the end. One of each kind counts.
  void add_notice(const Notice& notice) { notices_.add(notice); }
  /// It broke a rule, as with a report that cannot be read, and is ended with this error.
  void on_fault(TrialError error);
  /// It has said why it fails, and has its grace to exit. The error comes with `on_stored`.
  void on_error_stated(Seconds now);
  /// No process of it is left, so its room is free.
  void on_exit() { phase_ = Phase::storing; }
  /// `ended` tells how the process ended, `exited` or `failed`, whatever the reason. `stacks` are
  /// those that an EndWorker asked for, and `log_tail` is for the error that goes with them.
  void on_stored(WorkerEnded ended, std::string stacks = {}, std::string log_tail = {});

  // From the reconciler.
  void update(const WantedWorker& wanted);
  void on_reserved(WorkerStarted started);
  /// It never started.
  void give_back();
  /// The assignment no longer lists it.
  void abandon();
  /// The agent is leaving, and gives it its grace, or `most_grace` if that is less.
  void interrupt(std::optional<Seconds> most_grace);
  void advance(Seconds now, Actions& actions);

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const WantedWorker& wanted() const { return wanted_; }
  [[nodiscard]] RecordQueue& records() { return records_; }
  [[nodiscard]] const RecordQueue& records() const { return records_; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }
  /// Whether a watchdog or a fault has failed it, whatever its exit status.
  [[nodiscard]] bool has_own_error() const { return error_.has_value(); }
  /// Whether the agent may forget it.
  [[nodiscard]] bool settled() const;

 private:
  void end(Ending ending, std::optional<TrialError> error = std::nullopt);
  void fail(TrialError error);
  void answer(Seconds now, Actions& actions);
  void follow_verdict(Seconds now);
  [[nodiscard]] Verdict present_answer() const;
  [[nodiscard]] Seconds grace() const { return job_->spec.watchdog.grace; }

  WantedWorker wanted_;
  std::shared_ptr<const Job> job_;
  RecordQueue records_;
  Phase phase_ = Phase::queued;
  std::optional<WatchdogTimers> watchdog_;

  bool uses_socket_ = false;
  std::optional<ReportSource> unanswered_;
  bool at_last_step_ = false;
  PendingNotices notices_;
  bool capturing_ = false;
  std::optional<Seconds> verdict_deadline_;  ///< While the answer waits for the broker.
  bool broker_away_ = false;                 ///< Since a wait ran out; later reports do not wait.
  std::optional<Step> reached_budget_at_;
  bool done_ = false;

  /// Why it ends, whatever its exit status. The first reason stands.
  std::optional<Ending> fate_;
  std::optional<TrialError> error_;
  std::optional<Seconds> exit_by_;        ///< Until then it may end by itself.
  std::optional<Seconds> grace_wanted_;   ///< It is to be signalled.
  std::optional<Seconds> grace_ordered_;  ///< It has been.
  bool abandoned_ = false;
  bool abandonment_told_ = false;
};

}  // namespace tunemq::agent
