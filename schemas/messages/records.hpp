/// What users read back: trials, errors, experiments and agents.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../base/enums.hpp"
#include "../base/resources.hpp"
#include "../base/units.hpp"
#include "../base/value.hpp"

namespace tunemq {

using Metrics = std::map<std::string, double>;

enum class TrialState : std::uint8_t {
  waiting,
  running,
  paused,
  completed,
  pruned,
  failed,
  cancelled,
};
constexpr auto enum_names(TrialState /*tag*/) {
  return std::to_array<std::string_view>(
      {"waiting", "running", "paused", "completed", "pruned", "failed", "cancelled"});
}
constexpr bool is_finished(TrialState state) { return state >= TrialState::completed; }

enum class ErrorKind : std::uint8_t {
  exception,
  exit,
  signal,
  timeout,
  hung,
  oom,
  diverged,
  no_score,
  launch,
  lost,
};
constexpr auto enum_names(ErrorKind /*tag*/) {
  return std::to_array<std::string_view>({"exception", "exit", "signal", "timeout", "hung", "oom",
                                          "diverged", "no_score", "launch", "lost"});
}

struct TrialError {
  ErrorKind kind = ErrorKind::exit;
  std::string type;       ///< `NameError`, `SIGSEGV`, `idle`; may be empty.
  std::string message;    ///< What caused the failure.
  std::string traceback;  ///< The user's frames; for a hang, the process tree and its stacks.
  std::string log_tail;

  static void fields(auto& self, auto& field) {
    field("kind", self.kind);
    field("type", self.type);
    field("message", self.message);
    field("traceback", self.traceback);
    field("log_tail", self.log_tail);
  }
};

/// Trials that failed in the same way.
struct ErrorGroup {
  /// The error of the first of them. The first line of its message is true of all of them: a
  /// number that differs from trial to trial is replaced by `<number>`.
  TrialError error;
  std::int64_t count = 0;
  std::vector<TrialNumber> trials;  ///< The first 100 of them.

  static void fields(auto& self, auto& field) {
    TrialError::fields(self.error, field);
    field("count", self.count);
    field("trials", self.trials);
  }
};

/// A blob that is durable in the broker's store.
struct BlobRef {
  std::string key;
  std::int64_t size = 0;
  std::string sha256;

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("size", self.size);
    field("sha256", self.sha256);
  }
};

/// A folder, archived, from which a trial can go on after `step`.
struct Checkpoint {
  Step step;
  BlobRef blob;

  static void fields(auto& self, auto& field) {
    field("step", self.step);
    field("blob", self.blob);
  }
};

/// The metrics that a trial gave at one step.
struct Report {
  Step step;
  Metrics metrics;

  static void fields(auto& self, auto& field) {
    field("step", self.step);
    field("metrics", self.metrics);
  }
};

/// One stretch of a trial's training under PBT: from `step` on, `trial` trained with `params`.
struct SchedulePhase {
  Step step;
  TrialNumber trial = 0;
  Params params;

  static void fields(auto& self, auto& field) {
    field("step", self.step);
    field("trial", self.trial);
    field("params", self.params);
  }
};

struct TrialRecord {
  TrialNumber trial = 0;
  TrialState state = TrialState::waiting;
  Params params;
  std::optional<double> score;
  Metrics metrics;
  /// The step of its latest report. With `score: best`, once it has ended, the step that scored.
  std::optional<Step> step;
  std::int64_t attempts = 0;
  std::optional<std::string> agent;
  Seconds seconds{};
  std::optional<TrialError> error;
  std::int64_t seed = 0;
  std::optional<std::string> name;          ///< With `trial_name`.
  std::optional<std::string> reason;        ///< Why it waits, or was cancelled.
  std::optional<bool> feasible;             ///< With `constraints`.
  std::optional<std::int64_t> set;          ///< With `repeats`: its parameter set, from 0.
  std::optional<double> mean_score;         ///< With `repeats`, once the whole set has ended.
  std::optional<Seconds> cpu_seconds;       ///< Of all its processes.
  std::optional<std::int64_t> peak_memory;  ///< Bytes, of its largest worker.
  std::optional<std::vector<SchedulePhase>> schedule;  ///< With PBT: how its model was trained.

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("state", self.state);
    field("params", self.params);
    field.nullable("score", self.score);
    field("metrics", self.metrics);
    field.nullable("step", self.step);
    field("attempts", self.attempts);
    field.nullable("agent", self.agent);
    field("seconds", self.seconds);
    field.nullable("error", self.error);
    field("seed", self.seed);
    field("name", self.name);
    field("reason", self.reason);
    field("feasible", self.feasible);
    field("set", self.set);
    field("mean_score", self.mean_score);
    field("cpu_seconds", self.cpu_seconds);
    field("peak_memory", self.peak_memory);
    field("schedule", self.schedule);
  }
};

/// How a worker, and so its attempt, came to an end.
enum class Ending : std::uint8_t {
  exited,       ///< By itself with status 0, or in any way after a report with `done`.
  stopped,      ///< After the verdict `stop`, or after it left the assignment.
  paused,       ///< After the verdict `pause`, or when it went past its budget.
  failed,       ///< With an error.
  interrupted,  ///< Its agent was asked to exit. Costs no retry.
  returned,     ///< The agent gave it back without starting it. It counts as no attempt.
};
constexpr auto enum_names(Ending /*tag*/) {
  return std::to_array<std::string_view>(
      {"exited", "stopped", "paused", "failed", "interrupted", "returned"});
}

/// The ids of the cores and devices that a worker was given.
struct Placement {
  std::vector<std::int64_t> cores;
  std::vector<std::string> gpus;
  std::vector<std::string> xpus;

  static void fields(auto& self, auto& field) {
    field("cores", self.cores);
    field("gpus", self.gpus);
    field("xpus", self.xpus);
  }
};

struct WorkerRecord {
  std::string agent;
  Placement placement;
  std::string log;  ///< The key of its log in the blob store.
  std::optional<BlobRef> artifacts;

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("placement", self.placement);
    field("log", self.log);
    field("artifacts", self.artifacts);
  }
};

struct AttemptRecord {
  std::int64_t attempt = 1;
  Seconds started{};  ///< Unix time.
  std::optional<Seconds> ended;
  std::optional<Ending> ending;
  std::optional<TrialError> error;
  std::vector<WorkerRecord> workers;  ///< By rank.

  static void fields(auto& self, auto& field) {
    field("attempt", self.attempt);
    field("started", self.started);
    field("ended", self.ended);
    field("ending", self.ending);
    field("error", self.error);
    field("workers", self.workers);
  }
};

/// All that is known of one trial.
struct TrialDetail {
  TrialRecord record;
  std::vector<Report> reports;
  std::vector<AttemptRecord> attempts;
  std::vector<Checkpoint> checkpoints;  ///< Those still kept, oldest first.
  /// With `score: best`, the step that gave the score. Its checkpoint is the trial's model.
  std::optional<Step> scored_step;

  static void fields(auto& self, auto& field) {
    field("record", self.record);
    field("reports", self.reports);
    field("attempts", self.attempts);
    field("checkpoints", self.checkpoints);
    field("scored_step", self.scored_step);
  }
};

enum class ExperimentState : std::uint8_t { running, paused, completed, failed, cancelled };
constexpr auto enum_names(ExperimentState /*tag*/) {
  return std::to_array<std::string_view>({"running", "paused", "completed", "failed", "cancelled"});
}
constexpr bool is_finished(ExperimentState state) { return state >= ExperimentState::completed; }

struct ExperimentStatus {
  std::string name;
  ExperimentId id;
  ExperimentState state = ExperimentState::running;
  std::optional<std::string> reason;           ///< Why it ended.
  std::string search;                          ///< The sampler in use.
  std::optional<std::int64_t> trials;          ///< How many are planned, if that is known.
  std::map<std::string, std::int64_t> counts;  ///< Of trials, for every TrialState by name.
  std::optional<TrialRecord> best;
  std::vector<TrialRecord> running;    ///< The first 64.
  std::optional<std::string> waiting;  ///< Why no further trial starts now.
  bool unplaceable = false;  ///< Agents are connected, but none of them could ever run its trials.
  std::vector<std::string> hints;       ///< Signs that it may not do what its user wants.
  Seconds created{};                    ///< Unix time.
  Seconds seconds{};                    ///< How long it has had trials running.
  std::optional<Seconds> seconds_left;  ///< An estimate. Absent while nothing runs or can start.
  std::int64_t seq = 0;                 ///< The number of its latest event.

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("id", self.id);
    field("state", self.state);
    field.nullable("reason", self.reason);
    field("search", self.search);
    field.nullable("trials", self.trials);
    field("counts", self.counts);
    field.nullable("best", self.best);
    field("running", self.running);
    field.nullable("waiting", self.waiting);
    field("unplaceable", self.unplaceable);
    field("hints", self.hints);
    field("created", self.created);
    field("seconds", self.seconds);
    field.nullable("seconds_left", self.seconds_left);
    field("seq", self.seq);
  }
};

/// An agent's name, resources and abilities. They do not change while the agent runs.
struct Inventory {
  std::string name;
  std::string host;
  Capacity capacity;
  Placement ids;  ///< Of the cores and devices, in the order of `capacity`.
  std::map<std::string, std::string> labels;
  std::vector<std::string> pythons;       ///< The versions that it can run, such as "3.11".
  bool strict_sandbox = false;            ///< It can enforce `sandbox: strict`.
  bool network_isolation = false;         ///< It can enforce `network: false`.
  std::optional<std::string> experiment;  ///< It takes trials of this experiment only.
  std::optional<std::string> version;     ///< Its release. Agents of 0.1.0 do not say.
  std::vector<std::string> features;      ///< See schemas/spec/agent_features.hpp.

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("host", self.host);
    field("capacity", self.capacity);
    field("ids", self.ids);
    field("labels", self.labels);
    field("pythons", self.pythons);
    field("strict_sandbox", self.strict_sandbox);
    field("network_isolation", self.network_isolation);
    field("experiment", self.experiment);
    field("version", self.version);
    field("features", self.features);
  }
};

struct RunningWorker {
  std::string experiment;
  TrialNumber trial = 0;
  std::int64_t rank = 0;
  Placement placement;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("trial", self.trial);
    field("rank", self.rank);
    field("placement", self.placement);
  }
};

/// An agent as `tunemq agents` shows it.
struct AgentRecord {
  Inventory inventory;
  Capacity free;
  bool draining = false;
  std::vector<RunningWorker> running;
  /// Why it takes no trials now, as when other agents on its host hold every core.
  std::optional<std::string> note;

  static void fields(auto& self, auto& field) {
    Inventory::fields(self.inventory, field);
    field("free", self.free);
    field("draining", self.draining);
    field("running", self.running);
    field("note", self.note);
  }
};

/// The answer to a report.
enum class Verdict : std::uint8_t { proceed, stop, pause };
constexpr auto enum_names(Verdict /*tag*/) {
  return std::to_array<std::string_view>({"continue", "stop", "pause"});
}

/// One entry of an experiment's journal, as clients see it.
struct Event {
  std::int64_t seq = 0;  ///< Counts from 1, with no gap.
  std::string type;
  Seconds time{};  ///< Unix time.
  Map data;        ///< The whole event, these three fields included.
};

}  // namespace tunemq
