/// The two messages between an agent and the broker. Each states all that its sender holds or
/// wants, and is sent on change and on a timer, so a lost one needs no special handling.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"
#include "worker_records.hpp"

namespace tunemq {

/// Both sides send at least this often.
inline constexpr Seconds kHeartbeat{1};
/// How long a trial waits at `run_until` before it goes on without a verdict.
inline constexpr Seconds kVerdictTimeout{3};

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

/// An agent's part of the cores that it shares with other agents of its host: what its own workers
/// hold, and an equal part of what no one holds. It is only shown, never used for placement.
struct CpuShare {
  Shares all;
  Shares free;

  static void fields(auto& self, auto& field) {
    field("all", self.all);
    field("free", self.free);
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
  bool draining = false;           ///< Its latest Assignment said `drain`. So a new broker knows.
  std::optional<std::string> note;
  std::optional<CpuShare> cpu_share;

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
    field("cpu_share", self.cpu_share);
  }
};

/// What all trials of an experiment share. A changed spec is a new plan with a new id.
struct Plan {
  std::string id;
  Value spec;
  std::optional<BlobRef> snapshot;  ///< Absent: work in place, in the spec's `workdir`.
  std::optional<BlobRef> payload;   ///< The pickled function, as a plain file.
  /// With `after`. The agent lists their files with request::GetInputFiles.
  std::optional<std::vector<Input>> inputs;

  static void fields(auto& self, auto& field) {
    field("id", self.id);
    field("spec", self.spec);
    field("snapshot", self.snapshot);
    field("payload", self.payload);
    field("inputs", self.inputs);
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

/// A value that is ready for a parameter, in case the trial asks for it.
struct Proposal {
  std::string name;
  Value value;
  /// The domain from which it was drawn. Absent if a user or an earlier attempt fixed the value.
  std::optional<Value> domain;

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("value", self.value);
    field("domain", self.domain);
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
  Params params;  ///< Those that the spec declares, and the batch's item.
  std::int64_t seed = 0;
  Demand demand;
  /// The start of the keys of its blobs, which end in `log`, `stdout`, `artifacts` and
  /// `checkpoint-N`.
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
  /// Answers for search::answer_ask. Like `params`, they are left out once it has started.
  std::optional<std::vector<Proposal>> proposals;
  std::optional<Spelled>
      spelled;  ///< The command and `PARAM_*` get this text for these parameters.
  /// `true` if it must make room: it gets SIGTERM and its grace, its files and checkpoints are
  /// stored, and it ends as `interrupted`.
  std::optional<bool> preempted;
  /// With `repeats`: the seed for answers that are drawn, which all runs of a set share.
  std::optional<std::int64_t> ask_seed;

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
    field("proposals", self.proposals);
    field("spelled", self.spelled);
    field("preempted", self.preempted);
    field("ask_seed", self.ask_seed);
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
  bool drain = false;                         ///< The agent is to exit once it has no workers.
  std::optional<std::string> broker_version;  ///< Brokers before 0.3.0 do not say.

  static void fields(auto& self, auto& field) {
    field("store", self.store);
    field("epoch", self.epoch);
    field("version", self.version);
    field("workers", self.workers);
    field("plans", self.plans);
    field("stacks", self.stacks);
    field("drain", self.drain);
    field("broker_version", self.broker_version);
  }
};

}  // namespace tunemq
