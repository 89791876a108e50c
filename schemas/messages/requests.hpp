/// The requests that clients send to the broker, and their replies. Every request may be sent again
/// after a lost reply: either repeating it changes nothing, or the broker recognises its `key`.
///
/// `experiment` is a name, or an id, which stays the same if the experiment is renamed. It may be
/// empty if the broker has exactly one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "records.hpp"

namespace tunemq::request {

/// The reply to a request that has nothing to return.
struct Done {
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

/// Asks who the broker is. Clients also send it to see whether the broker is still there.
struct Hello {
  static constexpr std::string_view kType = "hello";
  struct Reply {
    std::string version;  ///< Of the broker's program.
    std::string store;    ///< The id of its data, which changes if that is wiped or replaced.
    /// The blob socket. A host of `*` stands for the host at which the broker was reached.
    std::string blobs;
    std::string local_blobs;  ///< The blob socket for clients on a Unix socket.

    static void fields(auto& self, auto& field) {
      field("version", self.version);
      field("store", self.store);
      field("blobs", self.blobs);
      field("local_blobs", self.local_blobs);
    }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

/// What becomes of an experiment's trials when it is submitted again.
enum class Rerun : std::uint8_t {
  keep,     ///< Failed ones stay failed; unfinished ones are cancelled.
  resume,   ///< They run again, from their last checkpoint.
  restart,  ///< They run again, from the start.
};
constexpr auto enum_names(Rerun /*tag*/) {
  return std::to_array<std::string_view>({"keep", "resume", "restart"});
}

/// Creates an experiment, or resumes the one of that name.
struct Submit {
  static constexpr std::string_view kType = "submit";
  std::string key;
  Value spec;
  std::optional<BlobRef> snapshot;  ///< The archive of the working folder.
  std::optional<BlobRef> payload;   ///< The pickled function.
  /// A hash for each file that the command names, so that a change gets a warning.
  std::map<std::string, std::string> programs;
  bool fresh = false;  ///< If the name is in use, rename that experiment and start a new one.
  Rerun failed = Rerun::keep;
  Rerun unfinished = Rerun::resume;

  struct Reply {
    ExperimentStatus status;
    bool resumed = false;
    std::vector<std::string> notes;  ///< Warnings for the user.

    static void fields(auto& self, auto& field) {
      field("status", self.status);
      field("resumed", self.resumed);
      field("notes", self.notes);
    }
  };
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("spec", self.spec);
    field("snapshot", self.snapshot);
    field("payload", self.payload);
    field("programs", self.programs);
    field("fresh", self.fresh);
    field("failed", self.failed);
    field("unfinished", self.unfinished);
  }
};

/// Sets spec keys that may change, by dotted path: `{"trials": 200, "stop.time": "2h"}`.
struct Update {
  static constexpr std::string_view kType = "update";
  using Reply = ExperimentStatus;
  std::string experiment;
  Map changes;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("changes", self.changes);
  }
};

enum class Action : std::uint8_t {
  pause,   ///< Start no more trials; those running go on.
  resume,  ///< Undo `pause` or `cancel`.
  cancel,  ///< End all trials now.
  close,   ///< Create no more trials, and complete when the present ones have ended.
  remove,  ///< Cancel, then delete its journal and blobs.
};
constexpr auto enum_names(Action /*tag*/) {
  return std::to_array<std::string_view>({"pause", "resume", "cancel", "close", "delete"});
}

struct Control {
  static constexpr std::string_view kType = "control";
  using Reply = Done;
  std::string experiment;
  Action action = Action::pause;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("action", self.action);
  }
};

/// Cancels one trial.
struct StopTrial {
  static constexpr std::string_view kType = "stop_trial";
  using Reply = Done;
  std::string experiment;
  TrialNumber trial = 0;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("trial", self.trial);
  }
};

/// Adds complete parameter sets, which run before the searcher's own and count toward `trials`.
/// With `search: external`, the experiment ends at `trials`, or on `close`.
struct AddTrials {
  static constexpr std::string_view kType = "add_trials";
  std::string key;
  std::string experiment;
  std::vector<Params> params;

  struct Reply {
    std::vector<TrialNumber> trials;  ///< The first trial of each set.
    static void fields(auto& self, auto& field) { field("trials", self.trials); }
  };
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("experiment", self.experiment);
    field("params", self.params);
  }
};

/// Takes a trial of an experiment that has no command, for the client to evaluate.
struct Ask {
  static constexpr std::string_view kType = "ask";
  std::string key;
  std::string experiment;

  struct Reply {
    std::optional<TrialRecord> trial;  ///< Absent when no further trial will be created.
    static void fields(auto& self, auto& field) { field.nullable("trial", self.trial); }
  };
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("experiment", self.experiment);
  }
};

/// Reports on a trial that was taken with Ask. With `done` or `error`, it also ends the trial.
/// The reply's verdict is `stop` if the trial has ended, for whatever reason.
struct Tell {
  static constexpr std::string_view kType = "tell";
  std::string key;
  std::string experiment;
  TrialNumber trial = 0;
  std::optional<Step> step;
  Metrics metrics;
  bool done = true;
  std::optional<TrialError> error;

  struct Reply {
    Verdict verdict = Verdict::proceed;
    static void fields(auto& self, auto& field) { field("verdict", self.verdict); }
  };
  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("experiment", self.experiment);
    field("trial", self.trial);
    field("step", self.step);
    field("metrics", self.metrics);
    field("done", self.done);
    field("error", self.error);
  }
};

/// Gives the named agent no more work; it exits when its trials have ended.
struct Drain {
  static constexpr std::string_view kType = "drain";
  using Reply = Done;
  std::string agent;

  static void fields(auto& self, auto& field) { field("agent", self.agent); }
};

/// Creates an experiment from the events of an exported one, sent in pages under one key. Copy
/// its blobs first. It keeps its id, and appears once the `last` page has arrived.
struct Import {
  static constexpr std::string_view kType = "import";
  using Reply = Done;
  std::string key;
  std::optional<std::string> name;  ///< In place of its own.
  std::vector<Map> events;
  bool last = true;

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("name", self.name);
    field("events", self.events);
    field("last", self.last);
  }
};

struct ListExperiments {
  static constexpr std::string_view kType = "list";
  struct Reply {
    std::vector<ExperimentStatus> experiments;  ///< Oldest first.
    static void fields(auto& self, auto& field) { field("experiments", self.experiments); }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

struct ListAgents {
  static constexpr std::string_view kType = "agents";
  struct Reply {
    std::vector<AgentRecord> agents;
    static void fields(auto& self, auto& field) { field("agents", self.agents); }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

struct GetStatus {
  static constexpr std::string_view kType = "status";
  using Reply = ExperimentStatus;
  std::string experiment;
  Seconds wait{};  ///< Holds the reply for up to this long, until the experiment has ended.

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("wait", self.wait);
  }
};

struct GetSpec {
  static constexpr std::string_view kType = "spec";
  std::string experiment;
  /// Without this, the reply has only the keys of release 0.1.0, whose clients refuse any other.
  bool all_keys = false;

  struct Reply {
    Value spec;  ///< With every default written out, and with its seed.
    std::optional<BlobRef> snapshot;
    std::optional<BlobRef> payload;

    static void fields(auto& self, auto& field) {
      field("spec", self.spec);
      field("snapshot", self.snapshot);
      field("payload", self.payload);
    }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("all_keys", self.all_keys);
  }
};

/// A page of trials in order, from number `from`. An empty page is the end.
struct GetTrials {
  static constexpr std::string_view kType = "trials";
  std::string experiment;
  TrialNumber from = 0;
  std::int64_t limit = 1000;
  bool details = false;  ///< Fills in reports, attempts and checkpoints.

  struct Reply {
    std::vector<TrialDetail> trials;
    static void fields(auto& self, auto& field) { field("trials", self.trials); }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("from", self.from);
    field("limit", self.limit);
    field("details", self.details);
  }
};

struct GetErrors {
  static constexpr std::string_view kType = "errors";
  std::string experiment;

  struct Reply {
    std::vector<ErrorGroup> errors;  ///< The most frequent first.
    static void fields(auto& self, auto& field) { field("errors", self.errors); }
  };
  static void fields(auto& self, auto& field) { field("experiment", self.experiment); }
};

/// The completed, feasible trials that no other beats in every objective.
struct GetFront {
  static constexpr std::string_view kType = "front";
  std::string experiment;

  struct Reply {
    std::vector<TrialRecord> trials;
    static void fields(auto& self, auto& field) { field("trials", self.trials); }
  };
  static void fields(auto& self, auto& field) { field("experiment", self.experiment); }
};

struct GetImportances {
  static constexpr std::string_view kType = "importances";
  std::string experiment;

  struct Reply {
    /// Each parameter's share in the first objective's variation. Empty with too few results.
    std::map<std::string, double> importances;
    static void fields(auto& self, auto& field) { field("importances", self.importances); }
  };
  static void fields(auto& self, auto& field) { field("experiment", self.experiment); }
};

/// The process tree and stacks of a running trial.
struct GetStack {
  static constexpr std::string_view kType = "stack";
  std::string experiment;
  TrialNumber trial = 0;

  struct Reply {
    std::string text;
    static void fields(auto& self, auto& field) { field("text", self.text); }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("trial", self.trial);
  }
};

/// Reads a page of an experiment's journal, from the event that follows number `after`.
struct ReadEvents {
  static constexpr std::string_view kType = "events";
  std::string experiment;
  std::int64_t after = 0;
  Seconds wait{};  ///< Holds the reply for up to this long, until there is an event.

  struct Reply {
    std::vector<Map> events;  ///< Each has `seq`, `type` and `time`.
    bool ended = false;       ///< The experiment has ended, and no event follows these.

    static void fields(auto& self, auto& field) {
      field("events", self.events);
      field("ended", self.ended);
    }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("after", self.after);
    field("wait", self.wait);
  }
};

/// Reads the feed of all experiments' results. The feed drops its oldest records, so a first id
/// above `after + 1` means that some were missed.
struct ReadResults {
  static constexpr std::string_view kType = "results";
  std::int64_t after = 0;
  Seconds wait{};

  struct Reply {
    std::vector<std::string> records;  ///< JSON texts with consecutive ids.
    std::int64_t last = 0;             ///< The id of the last of them, else `after`.

    static void fields(auto& self, auto& field) {
      field("records", self.records);
      field("last", self.last);
    }
  };
  static void fields(auto& self, auto& field) {
    field("after", self.after);
    field("wait", self.wait);
  }
};

/// A histogram of the durations that the broker has measured since it started.
struct Histogram {
  std::vector<double> bounds;        ///< Upper bounds in seconds, ascending.
  std::vector<std::int64_t> counts;  ///< One for each bound, and one for the rest. Not cumulative.
  Seconds sum{};

  static void fields(auto& self, auto& field) {
    field("bounds", self.bounds);
    field("counts", self.counts);
    field("sum", self.sum);
  }
};

struct GetLatencies {
  static constexpr std::string_view kType = "latencies";
  struct Reply {
    Histogram commit;    ///< Of one write to Redis.
    Histogram dispatch;  ///< From reading input to sending the assignments that it caused.

    static void fields(auto& self, auto& field) {
      field("commit", self.commit);
      field("dispatch", self.dispatch);
    }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

using Any =
    std::variant<Hello, Submit, Update, Control, StopTrial, AddTrials, Ask, Tell, Drain, Import,
                 ListExperiments, ListAgents, GetStatus, GetSpec, GetTrials, GetErrors, GetFront,
                 GetImportances, GetStack, ReadEvents, ReadResults, GetLatencies>;

}  // namespace tunemq::request
