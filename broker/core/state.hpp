/// All that a broker knows. Experiments come from the journal; the rest is learnt again from
/// agents and clients after a restart.
///
/// Decisions are free functions over State, in the files beside this one. They change an experiment
/// only through `record`, and leave whatever must happen outside in the outbox.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/core/experiments/experiment.hpp"
#include "schemas/messages/agent_messages.hpp"
#include "search/space/random.hpp"

namespace tunemq::broker {

struct Now {
  Seconds monotonic{};
  Seconds unix_time{};
};

struct Settings {
  Seconds agent_timeout{15};  ///< A silent agent is lost after this long.
};

/// What an experiment's sampler has been told and asked.
struct Sampling {
  std::int64_t request = 0;   ///< The number of the unanswered request, or 0.
  std::int64_t expected = 0;  ///< How many sets it asks for.
  bool synchronised = false;  ///< The sampler knows all sets but those in `changed`.
  std::set<std::int64_t> changed;
  bool exhausted = false;  ///< It has nothing more to propose.
};

/// An experiment in memory.
struct LoadedExperiment : Experiment {
  Sampling sampling;
  std::deque<std::string> asks;   ///< The keys of clients that wait for a trial.
  std::int64_t replayed_seq = 0;  ///< Events up to this one were read from the journal.
  std::int64_t last_placed = 0;   ///< Breaks ties between equal shares.
  Seconds last_used{};
};

/// What is stored beside a journal, so that finished experiments need not be replayed at start.
struct Summary {
  ExperimentStatus status;
  std::vector<std::string> shared_blobs;
  std::string creation_key;           ///< So that a repeated import is known without a replay.
  std::optional<std::string> damage;  ///< Why it would not load. Not stored.

  static void fields(auto& self, auto& field) {
    field("status", self.status);
    field("shared_blobs", self.shared_blobs);
    field("creation_key", self.creation_key);
  }
};

/// A worker in an agent's assignment.
struct AssignedWorker {
  ExperimentId experiment;
  TrialNumber trial = 0;
  std::size_t rank = 0;
  std::int64_t order = 0;  ///< Workers with a lower one start first.
  Amount cpus;
};

/// What the broker knows of an agent, and wants of it.
struct Agent {
  Status status;       ///< Its latest, without the records.
  bool heard = false;  ///< False for one that only the journal names so far.
  Seconds last_heard{};
  Seconds last_sent{};
  bool assignment_changed = true;  ///< Since it was last sent.
  bool draining = false;
  std::map<WorkerId, AssignedWorker> assigned;
  Amount assigned_cpus;       ///< The cores of all assigned workers.
  Demand totals{.cpus = {}};  ///< The sums of its cores and devices.
  std::string peer;           ///< Where its messages go; empty until it is heard.

  void unassign(const WorkerId& worker);
  [[nodiscard]] bool holds(const WorkerId& worker) const;
  /// It has said goodbye, and is remembered only so that a late message cannot revive it.
  [[nodiscard]] bool gone() const { return status.leaving && status.held.empty(); }
};

/// A client's request for one worker's stacks, and the agent's answer once it has come.
struct StackQuery {
  WorkerId worker;
  std::optional<std::string> text;
};

/// Asks an experiment's sampler for parameter sets.
struct SampleRequest {
  ExperimentId experiment;
  std::int64_t request = 0;
  std::shared_ptr<const Spec> spec;
  SearchPlan plan;
  bool from_scratch = false;  ///< Make a new sampler: `observations` is the whole history.
  std::vector<search::Observation> observations;
  std::int64_t first = 0;     ///< The number of the first set.
  std::vector<Params> fixed;  ///< For each set wanted, what `initial` says of it.
};

struct Samples {
  ExperimentId experiment;
  std::int64_t request = 0;
  std::int64_t first = 0;
  std::vector<Params> sets;  ///< Fewer than were asked for when the space is used up.
};

/// New entries of one journal, as MessagePack.
struct Append {
  std::int64_t after = 0;
  std::vector<std::string> entries;
};

struct FeedRecord {
  std::int64_t id = 0;
  std::string experiment;
  std::string json;
};

/// What one turn wants done. All of it is committed before any of it is acted on.
struct Outbox {
  std::map<ExperimentId, Append> appends;
  std::set<ExperimentId> summaries;  ///< To be stored again.
  std::set<ExperimentId> deleted;
  std::vector<FeedRecord> feed;
  std::vector<std::string> released_blobs;
  std::vector<std::string> log_lines;
};

struct State {
  Settings settings;
  std::string store;
  std::int64_t epoch = 0;
  std::int64_t last_result = 0;  ///< The id of the latest record of the results feed.
  search::Random random{0};
  Now now;
  std::int64_t counter = 0;  ///< Numbers assignments, workers and sample requests.

  std::map<ExperimentId, Summary> catalog;  ///< Every experiment.
  std::map<ExperimentId, LoadedExperiment>
      loaded;  ///< The unfinished ones, and some that were asked for.
  std::map<AgentId, Agent> agents;
  std::map<std::string, StackQuery> stacks;
  std::map<std::string, std::vector<event::Entry>> imports;  ///< Partly arrived, by key.
  Outbox outbox;

  [[nodiscard]] std::string new_id();
};

/// Applies a change and queues it for the journal.
void record(State& state, LoadedExperiment& experiment, event::Change change);

/// Takes a replayed experiment into memory, and expects to hear from the agents that it names.
LoadedExperiment& add_replayed_experiment(State& state, Experiment experiment);

/// Drops an experiment that has no running trial, and queues the deletion of all that it stored.
void delete_experiment(State& state, const ExperimentId& id);

}  // namespace tunemq::broker
