/// The events that concern one trial. events.hpp has the rules that all events share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent_messages.hpp"
#include "experiment_events.hpp"

namespace tunemq::event {

struct TrialCreated {
  static constexpr std::string_view kType = "trial_created";
  TrialNumber trial = 0;
  Params params;
  std::int64_t seed = 0;
  std::optional<std::int64_t> bracket;
  std::optional<std::string> key;  ///< The key of an `add` request, on its first trial.
  /// Values for the parameters that it may ask for. With an `origin` they are fixed.
  std::optional<Params> proposal;
  std::optional<Spelled> spelled;
  std::optional<Origin> origin;
  std::optional<std::int64_t> confirms;  ///< The set that it runs again, for `confirm`.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("params", self.params);
    field("seed", self.seed);
    field("bracket", self.bracket);
    field("key", self.key);
    field("proposal", self.proposal);
    field("spelled", self.spelled);
    field("origin", self.origin);
    field("confirms", self.confirms);
  }
};

struct PlacedWorker {
  WorkerId worker;
  AgentId agent_id;
  std::string agent;
  std::optional<std::string> version;  ///< The agent's release. Agents of 0.1.0 do not say.

  static void fields(auto& self, auto& field) {
    field("worker", self.worker);
    field("agent_id", self.agent_id);
    field("agent", self.agent);
    field("version", self.version);
  }
};

/// A new attempt of the trial was given to agents, or to a client that asked for one.
struct AttemptPlaced {
  static constexpr std::string_view kType = "attempt_placed";
  TrialNumber trial = 0;
  std::vector<PlacedWorker> workers;  ///< By rank; none where a client evaluates it.
  Demand demand;
  std::optional<Step> budget;
  bool pauses = false;
  bool queued = false;
  std::optional<std::string> key;     ///< The key of the client's `ask` request.
  std::optional<std::string> holder;  ///< The process of that client.
  std::optional<Params>
      params;  ///< Replaces the trial's, if the space was amended since it was drawn.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("workers", self.workers);
    field("demand", self.demand);
    field("budget", self.budget);
    field("pauses", self.pauses);
    field("queued", self.queued);
    field("key", self.key);
    field("holder", self.holder);
    field("params", self.params);
  }
};

/// The next record of one worker of the trial's current attempt.
template <class Record>
struct WorkerEvent {
  TrialNumber trial = 0;
  std::int64_t rank = 0;
  Record record;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("rank", self.rank);
    Record::fields(self.record, field);
  }
};

struct TrialStarted : WorkerEvent<WorkerStarted> {
  static constexpr std::string_view kType = "trial_started";
};

struct CheckpointStored : WorkerEvent<WorkerCheckpointed> {
  static constexpr std::string_view kType = "checkpoint_stored";
};

struct WorkerFinished : WorkerEvent<WorkerEnded> {
  static constexpr std::string_view kType = "worker_ended";
};

/// These three come from a worker, or from the client that evaluates the trial.
struct TrialAsked : WorkerEvent<WorkerAsked> {
  static constexpr std::string_view kType = "trial_asked";
};

struct AttrsSet : WorkerEvent<WorkerSetAttrs> {
  static constexpr std::string_view kType = "attrs_set";
};

struct TrialPrunedItself : WorkerEvent<WorkerPruned> {
  static constexpr std::string_view kType = "trial_pruned_itself";
};

/// The running trial is told to make room for an experiment of higher priority.
struct TrialPreempted {
  static constexpr std::string_view kType = "trial_preempted";
  TrialNumber trial = 0;
  std::string by;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("by", self.by);
  }
};

/// A record that does not count, such as a report from a rank above 0.
struct RecordIgnored : WorkerEvent<NoFields> {
  static constexpr std::string_view kType = "record_ignored";
};

/// A report that follows the verdict `stop`. It counts only if that verdict is withdrawn.
struct ReportDeferred : WorkerEvent<WorkerReported> {
  static constexpr std::string_view kType = "report_deferred";
};

/// The verdict `stop` is cancelled, because the trial had trained to its end before the verdict
/// reached it. Its deferred reports follow, each as a TrialReported.
struct StopWithdrawn {
  static constexpr std::string_view kType = "stop_withdrawn";
  TrialNumber trial = 0;

  static void fields(auto& self, auto& field) { field("trial", self.trial); }
};

/// Objectives that the trial did not report and that were measured for it, such as `seconds`.
struct TrialMeasured {
  static constexpr std::string_view kType = "trial_measured";
  TrialNumber trial = 0;
  Metrics metrics;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("metrics", self.metrics);
  }
};

/// The broker had measured `metric` for this completed trial, but another trial has now reported
/// that metric itself, so the two values cannot be compared. This trial goes back to waiting, and
/// the next event fails it.
struct MeasurementWithdrawn {
  static constexpr std::string_view kType = "measurement_withdrawn";
  TrialNumber trial = 0;
  std::string metric;
  TrialError error;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("metric", self.metric);
    field("error", self.error);
  }
};

/// The next record of rank 0, or a client's `tell`.
struct TrialReported {
  static constexpr std::string_view kType = "trial_reported";
  TrialNumber trial = 0;
  WorkerReported record;
  std::optional<std::string> key;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    WorkerReported::fields(self.record, field);
    field("key", self.key);
  }
};

/// A program that had a budget printed one score with no step, so its step becomes that budget.
struct ReportMoved {
  static constexpr std::string_view kType = "report_moved";
  TrialNumber trial = 0;
  Step step;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("step", self.step);
  }
};

/// Early stopping has decided whether the trial goes on, pauses or stops.
struct TrialJudged {
  static constexpr std::string_view kType = "trial_judged";
  TrialNumber trial = 0;
  Verdict verdict = Verdict::proceed;
  std::optional<std::string> reason;  ///< Why it stops.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("verdict", self.verdict);
    field("reason", self.reason);
  }
};

/// The trial's older checkpoints are no longer needed, and may be deleted.
struct CheckpointsReleased {
  static constexpr std::string_view kType = "checkpoints_released";
  TrialNumber trial = 0;
  std::int64_t keep = 0;       ///< How many of the latest remain.
  std::optional<Step> scored;  ///< With `score: best`, the checkpoint of this step remains too.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("keep", self.keep);
    field("scored", self.scored);
  }
};

/// The trial starts over, so its next attempt does not get the folder that `keep_dir` kept.
struct FolderDiscarded {
  static constexpr std::string_view kType = "folder_discarded";
  TrialNumber trial = 0;

  static void fields(auto& self, auto& field) { field("trial", self.trial); }
};

/// The attempt is over. The trial goes back to waiting, unless the next event pauses or finishes
/// it.
struct AttemptEnded {
  static constexpr std::string_view kType = "attempt_ended";
  TrialNumber trial = 0;
  Ending ending = Ending::exited;
  std::optional<TrialError> error;
  std::optional<bool> excused;  ///< `true` if its agent was set aside, so the error costs no retry.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("ending", self.ending);
    field("error", self.error);
    field("excused", self.excused);
  }
};

struct TrialPaused {
  static constexpr std::string_view kType = "trial_paused";
  TrialNumber trial = 0;

  static void fields(auto& self, auto& field) { field("trial", self.trial); }
};

/// A paused trial may train up to `budget`. Under PBT it may first take over the checkpoint of the
/// trial `donor`, with new `params`.
struct TrialPromoted {
  static constexpr std::string_view kType = "trial_promoted";
  TrialNumber trial = 0;
  Step budget;
  std::optional<TrialNumber> donor;
  std::optional<Params> params;
  /// With `score: best`, it also takes the donor's checkpoint of this step, besides its latest.
  std::optional<Step> scored;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("budget", self.budget);
    field("donor", self.donor);
    field("params", self.params);
    field("scored", self.scored);
  }
};

struct TrialFinished {
  static constexpr std::string_view kType = "trial_finished";
  TrialNumber trial = 0;
  TrialRecord record;      ///< Replay uses only its state and reason.
  bool suspended = false;  ///< It ended with its experiment, and goes on if that is resumed.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("record", self.record);
    field("suspended", self.suspended);
  }
};

/// A failed or suspended trial is to run again.
struct TrialReopened {
  static constexpr std::string_view kType = "trial_reopened";
  TrialNumber trial = 0;

  static void fields(auto& self, auto& field) { field("trial", self.trial); }
};

struct BestChanged {
  static constexpr std::string_view kType = "best_changed";
  TrialNumber trial = 0;
  double score = 0;  ///< With `repeats`, the mean of its set.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("score", self.score);
  }
};

}  // namespace tunemq::event
