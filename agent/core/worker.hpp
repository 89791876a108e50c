/// The decisions about one worker: how its reports are answered, when it is ended, and what the
/// broker is told of its end. A worker is one process tree of one attempt at a trial.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "agent/core/actions.hpp"
#include "agent/core/metric_limits.hpp"
#include "agent/core/notices.hpp"
#include "agent/core/record_queue.hpp"
#include "agent/core/trial_requests.hpp"
#include "agent/core/watchdog.hpp"

namespace tunemq::agent {

enum class ReportSource : std::uint8_t {
  printed,     ///< Printed, or read from a metrics file: nothing waits for an answer.
  socket,      ///< It waits for an answer.
  checkpoint,  ///< From the socket too. Its answer also waits for `on_checkpoint_copied`.
  superseded,  ///< From the socket, with nothing to record. It only waits for an answer.
};

/// Inputs only change its state; `advance` then says what is to be done.
class Worker {
 public:
  enum class Phase : std::uint8_t {
    queued,    ///< It waits for cores, devices or memory to become free.
    reserved,  ///< A rank above 0 waits for the rendezvous.
    running,   ///< It is being prepared, or has a process tree.
    storing,   ///< The tree is gone; its files are on their way.
    ended,     ///< Its last record is queued.
  };

  Worker(WantedWorker wanted, std::shared_ptr<const ParsedPlan> plan);

  // From the process. A worker in `Phase::running` has at most one report unanswered.
  void on_launched(Seconds now);
  void on_output(Seconds now);
  void on_usage(const TreeUsage& usage, Seconds now);
  void on_report(WorkerReported reported, ReportSource source, Seconds now);
  /// Returns the line to answer with. See TrialRequests::answer for `may_record`.
  [[nodiscard]] std::string on_request(const TrialRequest& request, bool may_record, Seconds now);
  /// The checkpoint's folder has been copied, so the trial may change it.
  void on_checkpoint_copied() { copying_checkpoint_ = false; }
  void on_checkpoint_stored(Checkpoint checkpoint);
  /// The notice goes to the broker with the next report, or with the end. One of each kind counts.
  void add_notice(const Notice& notice) { notices_.add(notice); }
  /// It broke a rule, as with a report that cannot be read, and is ended with this error.
  void on_fault(TrialError error);
  /// It has said why it fails, and has its grace to exit. The error comes with `on_stored`.
  void on_error_stated(Seconds now);
  /// No process of it is left, so its reservation can be released.
  void on_exit() { phase_ = Phase::storing; }
  /// Its files are uploaded. `ended` says `exited` or `failed`, by the exit status alone, and is
  /// corrected here if the agent ended the worker. If a watchdog or a fault did, `stacks` and
  /// `log_tail` go into that error.
  void on_stored(WorkerEnded ended, std::string stacks = {}, std::string log_tail = {});

  // From the reconciler.
  void update(const WantedWorker& wanted);
  void on_reserved(WorkerStarted started);
  /// Returns it to the broker without having started it.
  void give_back();
  /// The assignment no longer lists it.
  void abandon();
  /// The agent is leaving, or the worker must make room. It gets its grace, or `max_grace` if that
  /// is less.
  void interrupt(std::optional<Seconds> max_grace);
  void advance(Seconds now, Actions& actions);

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const WantedWorker& wanted() const { return wanted_; }
  [[nodiscard]] RecordQueue& records() { return records_; }
  [[nodiscard]] const RecordQueue& records() const { return records_; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }
  /// Whether a watchdog or a fault has failed it, whatever its exit status.
  [[nodiscard]] bool has_own_error() const { return error_.has_value(); }
  /// The memory of its processes, when it was last measured.
  [[nodiscard]] std::int64_t memory() const { return watchdog_ ? watchdog_->usage().memory : 0; }
  /// The step of its best score so far, under `score: best`. Of equal scores the first counts.
  [[nodiscard]] std::optional<Step> best_step() const { return best_step_; }
  /// Whether it has no process, and nothing left to tell the broker.
  [[nodiscard]] bool can_be_forgotten() const;

 private:
  void track_best_score(const Report& report);
  /// Notes when the budget is reached. A report beyond a budget that is a pause ends the worker,
  /// and false then says that the report does not count.
  [[nodiscard]] bool check_budget(const WorkerReported& reported);
  void end(Ending ending, std::optional<TrialError> error = std::nullopt);
  void fail(TrialError error);
  /// Decides its ending unless that is decided, and leaves it its grace to exit by itself.
  void await_exit(Ending ending, Seconds now, std::optional<TrialError> error = std::nullopt);
  void answer_report(Seconds now, Actions& actions);
  void apply_verdict(Seconds now);
  [[nodiscard]] Verdict current_verdict() const;
  [[nodiscard]] Seconds grace() const { return plan_->spec.watchdog.grace; }

  WantedWorker wanted_;
  std::shared_ptr<const ParsedPlan> plan_;
  RecordQueue records_;
  Phase phase_ = Phase::queued;
  std::optional<WatchdogTimers> watchdog_;

  // What it has reported.
  bool uses_socket_ = false;
  std::optional<ReportSource> unanswered_;  ///< The report for whose answer it is waiting.
  bool copying_checkpoint_ = false;
  bool at_last_step_ = false;  ///< Its training ends here anyway, so it is not stopped early.
  std::optional<Step> reached_budget_at_;
  bool done_ = false;  ///< It has called its result final.
  double best_loss_ = std::numeric_limits<double>::infinity();
  std::optional<Step> best_step_;
  PendingNotices notices_;
  MetricLimits metric_limits_;
  TrialRequests requests_;
  bool pruned_ = false;  ///< It has pruned itself.

  std::optional<Seconds> verdict_deadline_;  ///< Set while the answer waits for the broker.
  bool broker_away_ = false;  ///< That deadline has passed once, so later reports do not wait.

  // How it is ended.
  std::optional<Ending> decided_ending_;  ///< Overrides its exit status. The first one stands.
  std::optional<TrialError> error_;
  std::optional<Seconds> exit_deadline_;  ///< Until then it may exit by itself.
  std::optional<Seconds> grace_wanted_;   ///< Set once it is to be signalled.
  std::optional<Seconds> grace_sent_;     ///< The grace period of the last EndWorker.
  bool abandoned_ = false;
  bool abandon_sent_ = false;
};

}  // namespace tunemq::agent
