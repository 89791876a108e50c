/// The records of what a worker did, which its agent sends and the journal keeps.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "trial_records.hpp"

namespace tunemq {

/// The address at which the workers of one attempt meet. They get it as MASTER_ADDR and
/// MASTER_PORT.
struct Rendezvous {
  std::string address;
  std::int64_t port = 0;

  static void fields(auto& self, auto& field) {
    field("address", self.address);
    field("port", self.port);
  }
};

/// A worker's first record.
struct WorkerStarted {
  static constexpr std::string_view kType = "started";
  Placement placement;
  std::optional<Rendezvous> rendezvous;  ///< Sent by rank 0 if there are other ranks.

  static void fields(auto& self, auto& field) {
    field("placement", self.placement);
    field("rendezvous", self.rendezvous);
  }
};

/// A warning about a trial, from its agent to the user. The broker shows the first notice of each
/// kind as a hint.
struct Notice {
  std::string kind;  ///< A short fixed name, such as `two_labels`.
  std::string text;  ///< What was seen and what to do. It does not name the trial.

  static void fields(auto& self, auto& field) {
    field("kind", self.kind);
    field("text", self.text);
  }
};

/// The metrics of one step, sent for rank 0 only. The broker merges reports of the same step.
struct WorkerReported {
  static constexpr std::string_view kType = "report";
  Report report;
  bool numbered = true;  ///< The trial gave the step; otherwise the agent counted it.
  bool done = false;     ///< The result is final.
  /// `true` if the training ends with this step anyway, so that there is nothing left to prune.
  std::optional<bool> last;
  /// `true` if the trial counts from 0, so that the step is one more than the number that it gave.
  std::optional<bool> shifted;
  /// For each metric whose unit has changed since this worker's last report, the text that was
  /// printed after the number: `ms`, `M/s`, or nothing. At first, no metric has a unit.
  std::optional<std::map<std::string, std::string>> units;
  std::optional<std::vector<Notice>> notices;

  static void fields(auto& self, auto& field) {
    Report::fields(self.report, field);
    field("numbered", self.numbered);
    field("done", self.done);
    field("last", self.last);
    field("shifted", self.shifted);
    field("units", self.units);
    field("notices", self.notices);
  }
};

/// A checkpoint was saved. This is sent once it is stored, so later reports may overtake it.
struct WorkerCheckpointed {
  static constexpr std::string_view kType = "checkpoint";
  Checkpoint checkpoint;

  static void fields(auto& self, auto& field) { Checkpoint::fields(self.checkpoint, field); }
};

/// The trial has asked for a parameter that its spec does not declare, and the agent has answered.
struct WorkerAsked {
  static constexpr std::string_view kType = "asked";
  std::string name;
  Value domain;  ///< As write_domain gives it.
  Value value;

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("domain", self.domain);
    field("value", self.value);
  }
};

/// The trial has attached these values to itself. Each replaces an earlier one of its name.
struct WorkerSetAttrs {
  static constexpr std::string_view kType = "attrs";
  Map attrs;

  static void fields(auto& self, auto& field) { field("attrs", self.attrs); }
};

/// The trial has pruned itself. However it then ends, its state is `pruned`.
struct WorkerPruned {
  static constexpr std::string_view kType = "pruned";
  std::string reason;

  static void fields(auto& self, auto& field) { field("reason", self.reason); }
};

/// A worker's last record, sent once its process tree is gone and all its files are stored.
/// The broker, not the agent, finds the errors `no_score`, `diverged` and `lost`.
struct WorkerEnded {
  static constexpr std::string_view kType = "ended";
  Ending ending = Ending::exited;
  std::optional<TrialError> error;
  std::vector<std::string> seen_names;  ///< If no objective was reported: names that were seen.
  std::string log_tail;  ///< The end of its log, if an objective is missing or not finite.
  Seconds seconds{};
  Seconds cpu_seconds{};
  std::int64_t peak_memory = 0;
  std::optional<BlobRef> artifacts;
  /// The notices that were not yet sent with a report.
  std::optional<std::vector<Notice>> notices;
  /// If no objective was reported: the lines that hold its name, and what would read them.
  std::optional<std::string> advice;
  std::optional<std::int64_t> exit_status;  ///< See TrialRecord. Absent if it never started.
  std::optional<std::int64_t> log_bytes;    ///< Of all that it printed.
  std::optional<bool> kept_stdout;          ///< `true` if its stdout was also stored alone.

  static void fields(auto& self, auto& field) {
    field("ending", self.ending);
    field("error", self.error);
    field("seen_names", self.seen_names);
    field("log_tail", self.log_tail);
    field("seconds", self.seconds);
    field("cpu_seconds", self.cpu_seconds);
    field("peak_memory", self.peak_memory);
    field("artifacts", self.artifacts);
    field("notices", self.notices);
    field("advice", self.advice);
    field("exit_status", self.exit_status);
    field("log_bytes", self.log_bytes);
    field("kept_stdout", self.kept_stdout);
  }
};

/// One record of what a worker did. The agent sends it until the broker acknowledges it. The last
/// three kinds are sent only to a broker that gives its version in the Assignment.
using WorkerUpdate = std::variant<WorkerStarted, WorkerReported, WorkerCheckpointed, WorkerEnded,
                                  WorkerAsked, WorkerSetAttrs, WorkerPruned>;

}  // namespace tunemq
