/// The requests that change something. requests.hpp has the rules that all requests share.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"

namespace tunemq::request {

/// The reply to a request that has nothing to return.
struct Done {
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
  /// A hash for each part of the code and data, by a name that users know it by: a file's path, or
  /// `function train`. If the hash under a name changes, a new revision begins, with a warning.
  std::map<std::string, std::string> programs;
  bool fresh = false;  ///< If the name is in use, rename that experiment and start a new one.
  Rerun failed = Rerun::keep;
  Rerun unfinished = Rerun::resume;
  bool amend =
      false;  ///< Go on although the space, the command, the search or the stopping changed.
  std::optional<ItemList> items;  ///< For a spec with `each`, `glob` or `columns`.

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
    field("amend", self.amend);
    field("items", self.items);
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
  pause,         ///< Start no more trials; those running go on.
  resume,        ///< Undo `pause` or `cancel`.
  cancel,        ///< End all trials now.
  close,         ///< Create no more trials, and complete when the present ones have ended.
  remove,        ///< Cancel, then delete its journal and blobs.
  remove_files,  ///< Delete the logs, checkpoints and artifacts of one that has ended.
};
constexpr auto enum_names(Action /*tag*/) {
  return std::to_array<std::string_view>(
      {"pause", "resume", "cancel", "close", "delete", "delete_files"});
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

/// The outcome of a parameter set that was run elsewhere.
struct AddedResult {
  std::int64_t index = 0;                    ///< Of its set in AddTrials::params.
  TrialState state = TrialState::completed;  ///< Or `pruned`, or `failed`.
  Metrics metrics;
  std::optional<Step> step;
  Map attrs;

  static void fields(auto& self, auto& field) {
    field("index", self.index);
    field("state", self.state);
    field("metrics", self.metrics);
    field("step", self.step);
    field("attrs", self.attrs);
  }
};

/// Adds complete parameter sets, which run before the searcher's own and count toward `trials`.
/// With `search: external`, the experiment ends at `trials`, or on `close`.
struct AddTrials {
  static constexpr std::string_view kType = "add_trials";
  std::string key;
  std::string experiment;
  std::vector<Params> params;
  /// As `tunemq add` does: the sets are beyond `trials`, may lie outside the space, and reopen an
  /// experiment that has ended. The fields below need this.
  bool extra = false;
  std::vector<AddedResult> results;
  /// The domains of parameters that the spec does not declare. Without one, an unknown name is
  /// refused, unless trials have asked for it or the spec declares no parameter at all. A set that
  /// has no result keeps such a value for when its trial asks.
  Map domains;
  std::vector<Spelled> spelled;  ///< Empty, or one for each set.

  struct Reply {
    std::vector<TrialNumber> trials;  ///< The first trial of each set.
    static void fields(auto& self, auto& field) { field("trials", self.trials); }
  };

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("experiment", self.experiment);
    field("params", self.params);
    field("extra", self.extra);
    field("results", self.results);
    field("domains", self.domains);
    field("spelled", self.spelled);
  }
};

/// Takes a trial of an experiment that has no command, for the client to evaluate.
struct Ask {
  static constexpr std::string_view kType = "ask";
  std::string key;
  std::string experiment;
  /// Names the asking process. If a later Ask says that it has died, its trials are given out
  /// again.
  std::optional<std::string> holder;
  std::map<std::string, bool> alive;  ///< By holder. It is `true` for one that cannot be checked.

  struct Reply {
    std::optional<TrialRecord> trial;  ///< Absent when no further trial will be created.
    /// If there are any, no trial is given yet. Ask again, with the same key and these in `alive`.
    std::vector<std::string> holders_to_check;

    static void fields(auto& self, auto& field) {
      field.nullable("trial", self.trial);
      field("holders_to_check", self.holders_to_check);
    }
  };

  static void fields(auto& self, auto& field) {
    field("key", self.key);
    field("experiment", self.experiment);
    field("holder", self.holder);
    field("alive", self.alive);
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
  Map attrs;  ///< With no metrics and without `done`, only these are stored.
  std::optional<std::string> pruned;  ///< Ends the trial as `pruned`, for this reason.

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
    field("attrs", self.attrs);
    field("pruned", self.pruned);
  }
};

/// Asks for parameters of a trial that was taken with Ask. A declared one has its value already.
/// A bad domain, or a second one for a name, is refused and fails the trial.
struct Suggest {
  static constexpr std::string_view kType = "suggest";
  std::string experiment;
  TrialNumber trial = 0;
  Map domains;  ///< By name, each as a spec would write it.

  struct Reply {
    Params values;

    static void fields(auto& self, auto& field) { field("values", self.values); }
  };
  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("trial", self.trial);
    field("domains", self.domains);
  }
};

/// Gives the named agent no more work; it exits when its trials have ended.
struct Drain {
  static constexpr std::string_view kType = "drain";
  using Reply = Done;
  std::string agent;
  bool undo = false;  ///< It takes work again.

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("undo", self.undo);
  }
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

}  // namespace tunemq::request
