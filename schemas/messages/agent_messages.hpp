/// The two messages between an agent and the broker. Each states all that its sender holds or
/// wants, and is sent on change and on a timer, so a lost one needs no special handling.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "records.hpp"

namespace tunemq {

/// Both sides send at least this often.
inline constexpr Seconds kHeartbeat{1};
/// How long a trial waits at `run_until` before it goes on without a verdict.
inline constexpr Seconds kVerdictTimeout{3};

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
  }
};

/// One record of what a worker did. The agent sends it until the broker acknowledges it.
using WorkerUpdate = std::variant<WorkerStarted, WorkerReported, WorkerCheckpointed, WorkerEnded>;

/// A worker that the agent has taken from an assignment. It stays listed until its process tree
/// is gone and either its end is acknowledged or the assignment no longer lists it.
struct HeldWorker {
  WorkerId worker;
  std::int64_t first = 1;  ///< The number of `records[0]`; a worker's records count from 1.
  std::vector<WorkerUpdate> records;  ///< The oldest of those not yet acknowledged.

  static void fields(auto& self, auto& field) {
    field("worker", self.worker);
    field("first", self.first);
    field("records", self.records);
  }
};

struct StackReply {
  std::string request;
  std::string text;

  static void fields(auto& self, auto& field) {
    field("request", self.request);
    field("text", self.text);
  }
};

/// What an agent tells the broker: its capacity, its workers, and their new records.
struct Status {
  static constexpr std::string_view kType = "agent_status";
  AgentId agent;
  std::int64_t version = 0;  ///< Grows with each one sent; the broker drops older ones.
  Inventory inventory;
  Capacity free;  ///< What is left after the reservations of this agent and of others on its host.
  std::vector<HeldWorker> held;
  std::vector<std::string> plans;  ///< The ids of the plans that it has already.
  std::vector<StackReply> stacks;  ///< Repeated while the assignment asks for them.
  bool leaving = false;            ///< It takes no more work. If `held` is empty, it exits now.
  bool draining = false;  ///< It was told to drain. It repeats this, so that a new broker knows.
  std::optional<std::string> note;

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("version", self.version);
    field("inventory", self.inventory);
    field("free", self.free);
    field("held", self.held);
    field("plans", self.plans);
    field("stacks", self.stacks);
    field("leaving", self.leaving);
    field("draining", self.draining);
    field("note", self.note);
  }
};

/// What all trials of an experiment share. A changed spec is a new plan with a new id.
struct Plan {
  std::string id;
  Value spec;
  std::optional<BlobRef> snapshot;  ///< Absent: work in place, in the spec's `workdir`.
  std::optional<BlobRef> payload;   ///< The pickled function, as a plain file.

  static void fields(auto& self, auto& field) {
    field("id", self.id);
    field("spec", self.spec);
    field("snapshot", self.snapshot);
    field("payload", self.payload);
  }
};

/// How far a trial had come when it is resumed, so that its steps go on as they began.
struct ResumePoint {
  Step step;             ///< Reports that give no step are counted on from this.
  bool shifted = false;  ///< The trial counts from 0.

  static void fields(auto& self, auto& field) {
    field("step", self.step);
    field("shifted", self.shifted);
  }
};

/// A worker that the broker wants an agent to run, or to go on running.
struct WantedWorker {
  WorkerId worker;
  std::string plan;
  TrialNumber trial = 0;
  std::int64_t attempt = 1;
  std::int64_t rank = 0;
  std::int64_t world_size = 1;
  Params params;
  std::int64_t seed = 0;
  Demand demand;
  /// The start of the keys of its blobs, which end in `log`, `artifacts` and `checkpoint-N`.
  std::string blobs;
  /// The checkpoint to resume from. Reports that give no step are counted on from its step.
  std::optional<Checkpoint> checkpoint;
  /// With `keep_dir`: the trial's folder, as an earlier attempt of this rank left it.
  std::optional<BlobRef> folder;
  /// Set if it goes on from that folder with no checkpoint, and has shown how it counts.
  std::optional<ResumePoint> resume_point;
  /// A rank above 0 reserves its resources at once, but starts only when this is set.
  std::optional<Rendezvous> rendezvous;
  /// If the agent has no free capacity, it queues the worker instead of ending it as `returned`.
  bool queued = false;

  /// The step to train up to. A report at or past it is answered at once: with `pause` if
  /// `pause_at_budget`, and otherwise with `stop`. The trial is then left to end by itself, and its
  /// ending is `exited`. It gets a signal only if `pause_at_budget` is set and it goes on to report
  /// a later step.
  std::optional<Step> budget;
  bool pause_at_budget = false;
  /// The step of the next rung. A report of the first objective at or past it is answered only when
  /// the broker has acknowledged it, and so has judged it. Any other report gets the present
  /// `verdict` at once.
  std::optional<Step> run_until;
  /// Once it is not `continue`, it never changes.
  Verdict verdict = Verdict::proceed;
  /// How many of its records the broker has stored. If there are any, the worker has started and
  /// must not start again, so `params`, `blobs` and `checkpoint` are then left empty.
  std::int64_t acknowledged = 0;

  static void fields(auto& self, auto& field) {
    field("worker", self.worker);
    field("plan", self.plan);
    field("trial", self.trial);
    field("attempt", self.attempt);
    field("rank", self.rank);
    field("world_size", self.world_size);
    field("params", self.params);
    field("seed", self.seed);
    field("demand", self.demand);
    field("blobs", self.blobs);
    field("checkpoint", self.checkpoint);
    field("folder", self.folder);
    field("resume_point", self.resume_point);
    field("rendezvous", self.rendezvous);
    field("queued", self.queued);
    field("budget", self.budget);
    field("pause_at_budget", self.pause_at_budget);
    field("run_until", self.run_until);
    field("verdict", self.verdict);
    field("acknowledged", self.acknowledged);
  }
};

struct StackRequest {
  std::string request;
  WorkerId worker;

  static void fields(auto& self, auto& field) {
    field("request", self.request);
    field("worker", self.worker);
  }
};

/// What the broker tells an agent: all the workers that it should run. A worker is left out once
/// its end is stored or it is no longer wanted, and the agent then ends it and drops its records.
struct Assignment {
  static constexpr std::string_view kType = "assignment";
  /// The id of the broker's data. While that stays the same, the agent ignores an assignment unless
  /// its (epoch, version) is newer than the last one's.
  std::string store;
  std::int64_t epoch = 0;
  std::int64_t version = 0;
  std::vector<WantedWorker> workers;  ///< In the order in which they should start.
  std::vector<Plan> plans;            ///< Those that `workers` name and the last Status lacked.
  std::vector<StackRequest> stacks;
  bool drain = false;  ///< The agent is to exit once it has no workers.

  static void fields(auto& self, auto& field) {
    field("store", self.store);
    field("epoch", self.epoch);
    field("version", self.version);
    field("workers", self.workers);
    field("plans", self.plans);
    field("stacks", self.stacks);
    field("drain", self.drain);
  }
};

}  // namespace tunemq
