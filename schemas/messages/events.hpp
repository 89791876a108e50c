/// The events of an experiment's journal. They record decisions and facts, so replaying them runs
/// no sampler and asks no policy. Every later release must read them, so a field may be added but
/// never changed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "../base/result.hpp"
#include "../spec/search_plan.hpp"
#include "agent_messages.hpp"
#include "records.hpp"

namespace tunemq::event {

inline constexpr std::int64_t kJournalFormat = 2;

/// The spec and the code that an experiment runs.
struct Submission {
  std::string key;  ///< Identifies the request, so that a repeat of it changes nothing.
  Value spec;
  std::optional<BlobRef> snapshot;
  std::optional<BlobRef> payload;
  std::map<std::string, std::string> programs;
  std::optional<SearchPlan> plan;  ///< Absent in format 1.

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("spec", self.spec);
    field("snapshot", self.snapshot);
    field("payload", self.payload);
    field("programs", self.programs);
    field("plan", self.plan);
  }
};

/// A result taken over from the experiment that `warm_start` names.
struct PriorResult {
  Params params;
  std::vector<double> losses;
  double violation = 0;

  static void fields(auto& self, auto& field) {
    field("params", self.params);
    field("losses", self.losses);
    field("violation", self.violation);
  }
};

struct ExperimentCreated {
  static constexpr std::string_view kType = "experiment_created";
  std::int64_t format = kJournalFormat;
  ExperimentId id;
  std::string name;
  Submission submission;
  std::vector<PriorResult> priors;

  static void fields(auto& self, auto& field) {
    field("format", self.format);
    field("id", self.id);
    field("name", self.name);
    Submission::fields(self.submission, field);
    field("priors", self.priors);
  }
};

struct ExperimentUpdated {
  static constexpr std::string_view kType = "experiment_updated";
  Submission submission;

  static void fields(auto& self, auto& field) { Submission::fields(self.submission, field); }
};

/// A submit request has asked for trials to run again. Its key is stored, so that they do not run
/// once more if the request is resent.
struct RerunRequested {
  static constexpr std::string_view kType = "rerun_requested";
  std::string key;

  static void fields(auto& self, auto& field) { field("key", self.key); }
};

struct ExperimentRenamed {
  static constexpr std::string_view kType = "experiment_renamed";
  std::string name;

  static void fields(auto& self, auto& field) { field("name", self.name); }
};

/// The base of the events that have no fields of their own.
struct NoFields {
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

struct ExperimentPaused : NoFields {
  static constexpr std::string_view kType = "experiment_paused";
};

/// The experiment goes on after it was paused or had ended.
struct ExperimentResumed : NoFields {
  static constexpr std::string_view kType = "experiment_resumed";
};

/// No more trials will be created.
struct ExperimentClosed : NoFields {
  static constexpr std::string_view kType = "experiment_closed";
};

/// A broker found trials running when it took over. The time without a broker does not count
/// toward `stop.time`.
struct BrokerChanged : NoFields {
  static constexpr std::string_view kType = "broker_changed";
};

struct ExperimentFinished {
  static constexpr std::string_view kType = "experiment_finished";
  ExperimentState state = ExperimentState::completed;
  std::string reason;

  static void fields(auto& self, auto& field) {
    field("state", self.state);
    field("reason", self.reason);
  }
};

/// Fills in what early stopping left at `auto`.
struct StepsPlanned {
  static constexpr std::string_view kType = "steps_planned";
  StepPlan steps;  ///< In format 1, without its brackets.

  static void fields(auto& self, auto& field) { StepPlan::fields(self.steps, field); }
};

struct TrialCreated {
  static constexpr std::string_view kType = "trial_created";
  TrialNumber trial = 0;
  Params params;
  std::int64_t seed = 0;
  std::optional<std::int64_t> bracket;
  std::optional<std::string> key;  ///< The key of an `add` request, on its first trial.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("params", self.params);
    field("seed", self.seed);
    field("bracket", self.bracket);
    field("key", self.key);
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
  std::optional<std::string> key;  ///< The key of the client's `ask` request.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("workers", self.workers);
    field("demand", self.demand);
    field("budget", self.budget);
    field("pauses", self.pauses);
    field("queued", self.queued);
    field("key", self.key);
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

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("verdict", self.verdict);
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

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("ending", self.ending);
    field("error", self.error);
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

using Change =
    std::variant<ExperimentCreated, ExperimentUpdated, ExperimentRenamed, ExperimentPaused,
                 ExperimentResumed, ExperimentClosed, BrokerChanged, ExperimentFinished,
                 StepsPlanned, TrialCreated, AttemptPlaced, TrialStarted, CheckpointStored,
                 WorkerFinished, RecordIgnored, TrialReported, ReportMoved, TrialJudged,
                 CheckpointsReleased, AttemptEnded, TrialPaused, TrialPromoted, TrialFinished,
                 TrialReopened, BestChanged, ReportDeferred, StopWithdrawn, TrialMeasured,
                 MeasurementWithdrawn, FolderDiscarded, RerunRequested>;

/// The trial that a change is about, if any.
[[nodiscard]] std::optional<TrialNumber> trial_of(const Change& change);

/// The spec and code that a change brings, or null.
[[nodiscard]] const Submission* submission_in(const Change& change);

struct Entry {
  std::int64_t seq = 0;
  Seconds time{};  ///< Unix time.
  Change change;
};

/// One MessagePack map, with `seq`, `time`, `type` and the change's fields.
[[nodiscard]] std::string write_entry(const Entry& entry);
/// Fails, and says so, if a newer release wrote the journal in a format that this one cannot read.
Result<Entry> read_entry(std::string bytes);

}  // namespace tunemq::event
