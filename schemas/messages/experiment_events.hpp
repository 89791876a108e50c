/// The events that concern a whole experiment. events.hpp has the rules that all events share.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../spec/search_plan.hpp"
#include "commands.hpp"
#include "records.hpp"

namespace tunemq::event {

inline constexpr std::int64_t kJournalFormat = 3;

/// The spec and the code that an experiment runs.
struct Submission {
  std::string key;  ///< Identifies the request, so that a repeat of it changes nothing.
  Value spec;
  std::optional<BlobRef> snapshot;
  std::optional<BlobRef> payload;
  std::map<std::string, std::string> programs;
  std::optional<SearchPlan> plan;  ///< Absent in format 1.
  std::optional<ItemList> items;
  std::optional<std::int64_t> revision;  ///< Absent before format 3, where it is always 1.
  std::optional<std::vector<std::string>> changes;  ///< Set if it begins its revision.
  /// `true` once the space or the items have changed under stored sets. The size of the space then
  /// no longer says how many sets are left, so the sampler counts them.
  std::optional<bool> recount;
  /// Set if `initial` has changed: the indexes of those of its sets that have yet to run.
  std::optional<std::vector<std::int64_t>> initial_left;
  std::optional<bool> new_stopping;  ///< `true` if `early_stopping` has changed.

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("spec", self.spec);
    field("snapshot", self.snapshot);
    field("payload", self.payload);
    field("programs", self.programs);
    field("plan", self.plan);
    field("items", self.items);
    field("revision", self.revision);
    field("changes", self.changes);
    field("recount", self.recount);
    field("initial_left", self.initial_left);
    field("new_stopping", self.new_stopping);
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
  std::optional<std::string> owner;

  static void fields(auto& self, auto& field) {
    field("format", self.format);
    field("id", self.id);
    field("name", self.name);
    Submission::fields(self.submission, field);
    field("priors", self.priors);
    field("owner", self.owner);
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

/// A pass over all trials that reopens the suspended ones, and applies the rules of a submit
/// request.
struct RerunPass {
  request::Rerun failed = request::Rerun::keep;
  request::Rerun unfinished = request::Rerun::resume;
  TrialNumber next = 0;  ///< The first trial that it has yet to visit.

  static void fields(auto& self, auto& field) {
    field("failed", self.failed);
    field("unfinished", self.unfinished);
    field("next", self.next);
  }
};

/// A pass that is too long for one turn has come this far.
struct RerunAdvanced {
  static constexpr std::string_view kType = "rerun_advanced";
  std::optional<RerunPass> pass;  ///< Absent once it is complete.

  static void fields(auto& self, auto& field) { field("pass", self.pass); }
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

/// The experiment has more unfinished trials than one turn can cancel. ExperimentFinished follows.
struct ExperimentEnding {
  static constexpr std::string_view kType = "experiment_ending";
  ExperimentFinished end;

  static void fields(auto& self, auto& field) { ExperimentFinished::fields(self.end, field); }
};

/// The searcher is asked for no more sets, and no stop rule applies. The experiment ends for this
/// reason once the runs of `confirm`, or the sets that a user added, have ended.
struct SearchEnded {
  static constexpr std::string_view kType = "search_ended";
  std::string reason;

  static void fields(auto& self, auto& field) { field("reason", self.reason); }
};

/// A trial has asked for a new parameter, or for a known one in a domain that the space lacked.
struct SpaceGrew {
  static constexpr std::string_view kType = "space_grew";
  std::string name;
  Value domain;
  SearchPlan plan;

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("domain", self.domain);
    field("plan", self.plan);
  }
};

/// The sampler has counted what is left of a finite space.
struct SpaceCounted {
  static constexpr std::string_view kType = "space_counted";
  std::int64_t sets = 0;  ///< How many the experiment will have when the space is used up.

  static void fields(auto& self, auto& field) { field("sets", self.sets); }
};

/// All the experiments under `after` have completed.
struct InputsResolved {
  static constexpr std::string_view kType = "inputs_resolved";
  std::vector<Input> inputs;

  static void fields(auto& self, auto& field) { field("inputs", self.inputs); }
};

/// An agent has failed several trials in a row. One of them runs again elsewhere, to find out
/// whether the agent is to blame.
struct AgentSuspected {
  static constexpr std::string_view kType = "agent_suspected";
  std::string agent;
  TrialNumber probe = 0;

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("probe", self.probe);
  }
};

/// The agent fails what others complete. The trials that it failed get another turn.
struct AgentSetAside {
  static constexpr std::string_view kType = "agent_set_aside";
  std::string agent;
  std::string reason;

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("reason", self.reason);
  }
};

/// All logs, checkpoints and artifacts so far are deleted.
struct FilesPruned : NoFields {
  static constexpr std::string_view kType = "files_pruned";
};

/// Fills in what early stopping left at `auto`.
struct StepsPlanned {
  static constexpr std::string_view kType = "steps_planned";
  StepPlan steps;  ///< In format 1, without its brackets.

  static void fields(auto& self, auto& field) { StepPlan::fields(self.steps, field); }
};

}  // namespace tunemq::event
