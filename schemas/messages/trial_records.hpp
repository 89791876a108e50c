/// What users read back of a trial: its outcome, its attempts and its files.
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
/// By parameter, the text in which a user wrote its number, such as `007`.
using Spelled = std::map<std::string, std::string>;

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
  std::vector<std::string> agents;  ///< The first 10 agents on which they failed.

  static void fields(auto& self, auto& field) {
    TrialError::fields(self.error, field);
    field("count", self.count);
    field("trials", self.trials);
    field("agents", self.agents);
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

/// Where a trial's parameters came from, if not from the search itself.
enum class Origin : std::uint8_t {
  added,         ///< A user added them, beyond `trials`.
  confirmation,  ///< They are a leader's, run again for `confirm`.
};
constexpr auto enum_names(Origin /*tag*/) {
  return std::to_array<std::string_view>({"added", "confirmation"});
}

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
  std::optional<std::string> name;     ///< With `trial_name`.
  std::optional<std::string> reason;   ///< Why it waits, was cancelled, or pruned itself.
  std::optional<bool> feasible;        ///< With `constraints`.
  std::optional<std::int64_t> set;     ///< With `repeats` or `confirm`: its parameter set, from 0.
  std::optional<double> mean_score;    ///< With `repeats`, once the whole set has ended.
  std::optional<Seconds> cpu_seconds;  ///< Of all its processes.
  std::optional<std::int64_t> peak_memory;             ///< Bytes, of its largest worker.
  std::optional<std::vector<SchedulePhase>> schedule;  ///< With PBT: how its model was trained.
  std::int64_t revision =
      1;                     ///< Of the space, the command, the code and the data that it ran with.
  std::optional<Map> attrs;  ///< What the trial attached to itself.
  std::optional<Seconds> started;  ///< The Unix time at which its last attempt started.
  std::optional<Seconds> ended;    ///< The Unix time at which that attempt ended.
  /// Of that attempt's process. As in a shell, it is 128 plus the number of a fatal signal.
  std::optional<std::int64_t> exit_status;
  std::optional<Origin> origin;
  /// For a row of a large `--points` file: the numbers that were written in a form of their own.
  std::optional<Spelled> spelled;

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
    field("revision", self.revision);
    field("attrs", self.attrs);
    field("started", self.started);
    field("ended", self.ended);
    field("exit_status", self.exit_status);
    field("origin", self.origin);
    field("spelled", self.spelled);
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
  std::optional<std::int64_t> log_bytes;  ///< All that it printed, once it has ended.
  std::optional<std::string> stdout_log;  ///< With `keep_stdout`: the key of its stdout alone.

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("placement", self.placement);
    field("log", self.log);
    field("artifacts", self.artifacts);
    field("log_bytes", self.log_bytes);
    field("stdout_log", self.stdout_log);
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

/// The answer to a report.
enum class Verdict : std::uint8_t { proceed, stop, pause };
constexpr auto enum_names(Verdict /*tag*/) {
  return std::to_array<std::string_view>({"continue", "stop", "pause"});
}

}  // namespace tunemq
