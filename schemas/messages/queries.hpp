/// The requests that only read. requests.hpp has the rules that all requests share.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"

namespace tunemq::request {

/// Asks who the broker is. Clients also send it to see whether the broker is still there.
struct Hello {
  static constexpr std::string_view kType = "hello";
  struct Reply {
    std::string version;  ///< Of the broker's program.
    std::string store;    ///< The id of its data, which changes if that is wiped or replaced.
    /// The blob socket. A host of `*` stands for the host at which the broker was reached.
    std::string blobs;
    std::string local_blobs;  ///< The blob socket for clients on a Unix socket.
    Health health;
    std::int64_t last_result =
        0;                    ///< The id of the latest record of the feed: a cursor for "from now".
    std::string key_name;     ///< Of the caller's key, if it has one.
    Role role = Role::admin;  ///< The caller's.

    static void fields(auto& self, auto& field) {
      field("version", self.version);
      field("store", self.store);
      field("blobs", self.blobs);
      field("local_blobs", self.local_blobs);
      field("health", self.health);
      field("last_result", self.last_result);
      field("key_name", self.key_name);
      field("role", self.role);
    }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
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
  /// Waits until `recommended`, `outlook` and the hints that go with them are up to date, which
  /// takes a model's fit. For an experiment that has ended they always are.
  bool analyse = false;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("wait", self.wait);
    field("analyse", self.analyse);
  }
};

struct GetSpec {
  static constexpr std::string_view kType = "spec";
  std::string experiment;
  /// Without this, the reply has only the keys of release 0.1.0, whose clients refuse any other.
  bool all_keys = false;
  /// Without this, the reply has only the keys of release 0.2.0.
  bool newest_keys = false;
  std::optional<std::int64_t> revision;  ///< By default the present one.

  struct Reply {
    Value spec;  ///< With every default written out, and with its seed.
    std::optional<BlobRef> snapshot;
    std::optional<BlobRef> payload;
    Map asked;  ///< The parameters that trials have asked for, each with a domain that spans its
                ///< asks.
    std::optional<ItemList> items;
    std::vector<Input> inputs;  ///< With `after`, once they have completed.

    static void fields(auto& self, auto& field) {
      field("spec", self.spec);
      field("snapshot", self.snapshot);
      field("payload", self.payload);
      field("asked", self.asked);
      field("items", self.items);
      field("inputs", self.inputs);
    }
  };

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("all_keys", self.all_keys);
    field("newest_keys", self.newest_keys);
    field("revision", self.revision);
  }
};

/// A page of trials in order, from number `from`. Without a filter, an empty page is the end.
struct GetTrials {
  static constexpr std::string_view kType = "trials";
  std::string experiment;
  TrialNumber from = 0;
  std::int64_t limit = 1000;
  bool details = false;                  ///< Fills in reports, attempts and checkpoints.
  std::vector<TrialState> states;        ///< If there are any, only trials in these.
  std::optional<std::int64_t> revision;  ///< Only trials of this one.

  struct Reply {
    std::vector<TrialDetail> trials;
    std::optional<TrialNumber> next;  ///< The `from` of the next page; absent at the end.

    static void fields(auto& self, auto& field) {
      field("trials", self.trials);
      field("next", self.next);
    }
  };

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("from", self.from);
    field("limit", self.limit);
    field("details", self.details);
    field("states", self.states);
    field("revision", self.revision);
  }
};

/// A page of parameter sets in order, from number `from`.
struct GetSets {
  static constexpr std::string_view kType = "sets";
  std::string experiment;
  std::int64_t from = 0;

  struct Reply {
    std::vector<SetRecord> sets;
    std::optional<std::int64_t> next;  ///< The `from` of the next page; absent at the end.

    static void fields(auto& self, auto& field) {
      field("sets", self.sets);
      field("next", self.next);
    }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("from", self.from);
  }
};

/// What one trial hands on to an experiment that runs after its own.
struct InputFiles {
  TrialNumber trial = 0;
  Params params;
  std::optional<BlobRef> artifacts;

  static void fields(auto& self, auto& field) {
    field("trial", self.trial);
    field("params", self.params);
    field("artifacts", self.artifacts);
  }
};

/// A page of the completed trials of an Input. Agents may ask this too.
struct GetInputFiles {
  static constexpr std::string_view kType = "input_files";
  std::string experiment;
  TrialNumber from = 0;
  std::int64_t limit = 1000;

  struct Reply {
    std::vector<InputFiles> trials;
    std::optional<TrialNumber> next;  ///< The `from` of the next page; absent at the end.

    static void fields(auto& self, auto& field) {
      field("trials", self.trials);
      field("next", self.next);
    }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("from", self.from);
    field("limit", self.limit);
  }
};

struct GetErrors {
  static constexpr std::string_view kType = "errors";
  std::string experiment;

  struct Reply {
    std::vector<ErrorGroup> errors;  ///< The most frequent first.
    std::vector<SetAside> set_aside;

    static void fields(auto& self, auto& field) {
      field("errors", self.errors);
      field("set_aside", self.set_aside);
    }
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

using tunemq::Histogram;

/// The durations that the broker has measured since it started.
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

/// What could run now, for an autoscaler.
struct GetDemand {
  static constexpr std::string_view kType = "demand";

  struct Reply {
    std::vector<ExperimentDemand> experiments;

    static void fields(auto& self, auto& field) { field("experiments", self.experiments); }
  };
  static void fields(auto& /*self*/, auto& /*field*/) {}
};

/// A page of the audit log, from the record that follows number `after`. An empty one is the end.
struct ReadAudit {
  static constexpr std::string_view kType = "audit";
  std::int64_t after = 0;

  struct Reply {
    std::vector<AuditRecord> records;

    static void fields(auto& self, auto& field) { field("records", self.records); }
  };
  static void fields(auto& self, auto& field) { field("after", self.after); }
};

/// The experiments that the caller may prune: those that ended long enough ago, and that no
/// unfinished experiment needs. A Control request then deletes each, or its files.
struct ListPrunable {
  static constexpr std::string_view kType = "prunable";
  Seconds older_than{};
  bool files_only = false;  ///< Leaves out those that have no files.

  struct Reply {
    std::vector<ExperimentStatus>
        experiments;  ///< With `files_only`, `size` counts only the files.

    static void fields(auto& self, auto& field) { field("experiments", self.experiments); }
  };
  static void fields(auto& self, auto& field) {
    field("older_than", self.older_than);
    field("files_only", self.files_only);
  }
};

}  // namespace tunemq::request
