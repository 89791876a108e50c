/// All that a broker knows. Experiments come from the journal; the rest is learnt again from
/// agents and clients after a restart.
///
/// Decisions are free functions over State, in the files beside this one. They change an experiment
/// only through `record`, and leave whatever must happen outside in the outbox.
#pragma once

#include <deque>
#include <map>
#include <memory>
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
  /// How many trials one piece of long work may change or examine in a turn. The rest waits for the
  /// next turn, so that no experiment's size delays other requests.
  std::int64_t slice = 1000;
};

/// What an experiment's sampler has been told and asked.
struct Sampling {
  std::int64_t request = 0;   ///< The number of the unanswered request, or 0.
  std::int64_t expected = 0;  ///< How many sets it asks for.
  /// The sampler knows the sets below this number, but for those in `changed`. Absent until it is
  /// made. The results of `warm_start` have negative numbers.
  std::optional<std::int64_t> told;
  std::set<std::int64_t> changed;
  bool exhausted = false;  ///< It has nothing more to propose.
};

/// A client that waits for a trial.
struct WaitingAsk {
  std::string key;
  std::optional<std::string> holder;
};

/// An experiment in memory.
struct LoadedExperiment : Experiment {
  Sampling sampling;
  std::deque<WaitingAsk> asks;
  bool wants_analysis = false;
  std::optional<std::int64_t> analysing;  ///< The `results_seq` of the analysis that is being made.
  std::int64_t replayed_seq = 0;          ///< Events up to this one were read from the journal.
  std::int64_t last_placed = 0;           ///< Breaks ties between equal shares.
  Seconds last_used{};
};

/// What a model of an experiment's results says. See decisions/analysis.hpp.
struct Analysis {
  std::int64_t results_seq = 0;  ///< Experiment::results_seq when it was made.
  std::optional<Recommendation> recommended;
  std::optional<Outlook> outlook;
  std::vector<std::string> hints;
  std::vector<std::int64_t> leaders;
  std::map<std::string, double> importances;

  static void fields(auto& self, auto& field) {
    field("results_seq", self.results_seq);
    field("recommended", self.recommended);
    field("outlook", self.outlook);
    field("hints", self.hints);
    field("leaders", self.leaders);
    field("importances", self.importances);
  }
};

/// What is stored beside a journal, so that finished experiments need not be replayed at start.
struct Summary {
  /// Its status, without what depends on `analysis` or on other experiments.
  ExperimentStatus status;
  std::vector<std::string> shared_blobs;
  std::string creation_key;           ///< So that a repeated import is known without a replay.
  std::optional<std::string> damage;  ///< Why it would not load. Not stored.
  std::int64_t format = 2;       ///< Before format 3 it had none of the fields below, nor a size.
  std::int64_t results_seq = 0;  ///< 0 if there is nothing to analyse.
  Analysis analysis;
  std::int64_t file_bytes = 0;
  std::vector<Input> inputs;
  Input output;
  /// The number of the event that holds its present spec; 0 in an older summary.
  std::int64_t submission_seq = 0;
  Map asked;  ///< The domain of each parameter that its trials have asked for.

  static void fields(auto& self, auto& field) {
    field("status", self.status);
    field("shared_blobs", self.shared_blobs);
    field("creation_key", self.creation_key);
    field("format", self.format);
    field("results_seq", self.results_seq);
    field("analysis", self.analysis);
    field("file_bytes", self.file_bytes);
    field("inputs", self.inputs);
    field("output", self.output);
    field("submission_seq", self.submission_seq);
    field("asked", self.asked);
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

/// New entries of one journal, as MessagePack.
struct Append {
  std::int64_t after = 0;
  std::vector<std::string> entries;
  /// They are pages of an import that has not ended. The store drops such a journal after
  /// kProvisionalLife, or when another one of its id begins. An ordinary append makes it last.
  bool provisional = false;
};
inline constexpr Seconds kProvisionalLife{3600};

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
  std::set<ExperimentId> pruned;  ///< Their blobs are to be deleted.
  std::vector<FeedRecord> feed;
  std::vector<AuditRecord> audit;
  std::vector<std::string> released_blobs;
  std::vector<std::string> log_lines;
  /// Dropped from memory. Freeing a large one takes long, so another thread does it.
  std::vector<std::shared_ptr<const LoadedExperiment>> unloaded;
};

struct State {
  Settings settings;
  std::string store;
  std::int64_t epoch = 0;
  std::int64_t last_result = 0;  ///< The id of the latest record of the results feed.
  search::Random random{0};
  Now now;
  std::int64_t counter = 0;  ///< Numbers assignments, workers and sample requests.
  std::int64_t changes = 0;  ///< Grows with each change that a request can make.
  Health health;

  std::map<ExperimentId, Summary> catalog;  ///< Every experiment.
  std::map<ExperimentId, LoadedExperiment>
      loaded;  ///< The unfinished ones, and some that were asked for.
  std::map<AgentId, Agent> agents;
  std::map<std::string, StackQuery> stacks;
  /// The imports of which some pages have arrived, by key. `last_used` is a Unix time here.
  std::map<std::string, LoadedExperiment> imports;
  Outbox outbox;

  [[nodiscard]] std::string new_id();
};

/// Applies a change and queues it for the journal.
void record(State& state, LoadedExperiment& experiment, event::Change change);

/// Takes a replayed experiment into memory, and expects to hear from the agents that it names.
LoadedExperiment& add_replayed_experiment(State& state, Experiment experiment);

/// Takes an experiment out of memory.
void unload_experiment(State& state, const ExperimentId& id);

/// Drops an experiment that has no running trial, and queues the deletion of all that it stored.
void delete_experiment(State& state, const ExperimentId& id);

}  // namespace tunemq::broker
