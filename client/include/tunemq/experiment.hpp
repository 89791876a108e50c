/// The calls on one experiment. Client::submit and Client::experiment give its handle.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "schemas/messages/records.hpp"
#include "schemas/spec/spec.hpp"
#include "stream.hpp"

namespace tunemq {

class Session;

struct EventPage {
  std::vector<Event> events;
  bool ended = false;  ///< The experiment has ended, and no event follows these.
};

/// Picks one process of a trial.
struct WorkerChoice {
  std::optional<std::int64_t> attempt;  ///< From 1.
  std::int64_t rank = 0;
};

/// Picks some of an experiment's trials. By default it picks all.
struct TrialFilter {
  std::vector<TrialState> states;  ///< If there are any, only trials in these.
  std::optional<std::int64_t> revision;
};

struct TrialPage {
  std::vector<TrialDetail> trials;  ///< With a filter, it may be empty before the end.
  std::optional<TrialNumber> next;  ///< The `from` of the next page; absent at the end.
};

/// A piece of one trial's output. Each trial has at least one, which may be empty.
struct TrialOutput {
  TrialRecord trial;
  std::string text;
  bool last = true;  ///< The next piece is another trial's.
  /// On the last piece: false if some of the output was dropped, or is no longer stored.
  bool whole = true;
};

/// A parameter set to add to an experiment. With a `result` it is a trial that ran elsewhere.
struct AddedSet {
  Params params;
  std::optional<Metrics> result;
  TrialState state = TrialState::completed;  ///< With a result. Or `pruned`, or `failed`.
  std::optional<Step> step;                  ///< With a result.
  Map attrs;                                 ///< With a result.
  Spelled spelled;                           ///< How the command is to get a number, such as `007`.
};

/// What Experiment::add_points made of a file.
struct AddedPoints {
  std::vector<TrialNumber> trials;  ///< The first trial of each row.
  std::int64_t finished = 0;        ///< How many of the rows were results.
  std::vector<std::string> warnings;

  static void fields(auto& self, auto& field) {
    field("trials", self.trials);
    field("finished", self.finished);
    field("warnings", self.warnings);
  }
};

/// A handle on one experiment, cheap to copy. It holds the experiment's id, so it follows a rename,
/// and throws NotFoundError once the experiment is deleted or the store is wiped.
class Experiment {
 public:
  /// Its name when this handle was made.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ExperimentId& id() const { return id_; }
  /// Whether the `submit` that made this handle found the experiment there already.
  [[nodiscard]] bool resumed() const { return resumed_; }
  /// The warnings of that `submit`, ready to print.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  /// A handle on the same experiment, whose calls and streams `stop` can end.
  [[nodiscard]] Experiment with_stop_token(std::stop_token stop) const;

  // Progress.

  /// Its `recommended`, `outlook` and hints are up to date, which may take a model's fit.
  [[nodiscard]] ExperimentStatus status() const;
  /// A status for loops that ask often. While the experiment runs, those three may lag behind.
  [[nodiscard]] ExperimentStatus progress() const;
  /// Returns its `progress` when the experiment has ended, or after `limit`.
  ExperimentStatus wait(std::optional<Seconds> limit = std::nullopt) const;
  /// Every event whose `seq` is above `after`, with no gap, until the experiment has ended.
  [[nodiscard]] Stream<Event> events(std::int64_t after = 0) const;
  /// Reads one page of `events`, for callers with their own loop. It may be empty.
  [[nodiscard]] EventPage read_events(std::int64_t after, Seconds wait = {}) const;

  // Results.

  /// With every default and the seed filled in.
  [[nodiscard]] Spec spec() const;
  /// As it was in a revision, such as TrialRecord::revision.
  [[nodiscard]] Spec spec(std::int64_t revision) const;
  /// The parameters that trials have asked for as they ran, each with a domain that spans its asks.
  [[nodiscard]] Space asked() const;
  /// The experiments under `after`, once they have completed.
  [[nodiscard]] std::vector<Input> inputs() const;
  /// Empty until a trial has completed, and for a batch of jobs.
  [[nodiscard]] std::optional<TrialRecord> best() const;
  /// The set to use, with an estimate of its score that luck does not flatter.
  [[nodiscard]] std::optional<Recommendation> recommended() const;
  /// The completed, feasible trials that no other beats in every objective.
  [[nodiscard]] std::vector<TrialRecord> front() const;
  /// All trials so far, in order.
  [[nodiscard]] Stream<TrialRecord> trials(TrialNumber from = 0) const;
  [[nodiscard]] Stream<TrialRecord> trials_where(const TrialFilter& filter) const;
  /// The same, with their reports, attempts and checkpoints.
  [[nodiscard]] Stream<TrialDetail> trial_details(TrialNumber from = 0) const;
  [[nodiscard]] Stream<TrialDetail> trial_details_where(const TrialFilter& filter) const;
  /// Reads one page of trials. It may have fewer than `limit`; only an empty one marks the end.
  [[nodiscard]] std::vector<TrialDetail> read_trials(TrialNumber from, std::int64_t limit,
                                                     bool details) const;
  [[nodiscard]] TrialPage read_trials(TrialNumber from, std::int64_t limit, bool details,
                                      const TrialFilter& filter) const;
  /// Each parameter set with its runs, their mean and their deviation, in order.
  [[nodiscard]] Stream<SetRecord> sets() const;
  [[nodiscard]] TrialDetail trial(TrialNumber number) const;
  /// Failures grouped by cause, the most frequent first.
  [[nodiscard]] std::vector<ErrorGroup> errors() const;
  /// The agents that get none of its trials for now, since they fail what others complete.
  [[nodiscard]] std::vector<SetAside> set_aside() const;
  /// Each parameter's share in the first objective's variation. Empty with too few results.
  [[nodiscard]] std::map<std::string, double> importances() const;

  // A trial's output.

  /// Its stdout and stderr, in pieces, by default of all attempts. A line in brackets marks each
  /// later attempt, and the dropped middle of a long log. With `follow`, it ends with the trial.
  [[nodiscard]] Stream<std::string> log(TrialNumber number, bool follow = false,
                                        WorkerChoice worker = {}) const;
  /// The process tree and stacks of a running trial, which is left unharmed.
  [[nodiscard]] std::string stack(TrialNumber number) const;
  /// Unpacks what the trial left in its folder, by default the last time that it left anything.
  /// False if it left nothing.
  [[nodiscard]] bool pull_artifacts(TrialNumber number, const std::string& folder,
                                    WorkerChoice worker = {}) const;
  /// Unpacks the checkpoint that earned the trial's score, and returns its step. That is the one at
  /// TrialDetail::scored_step where that is set, and otherwise the latest. Empty if no checkpoint
  /// is kept at all. If only others are kept, it throws a NotFoundError that names their steps.
  [[nodiscard]] std::optional<Step> pull_checkpoint(TrialNumber number,
                                                    const std::string& folder) const;
  /// Unpacks the checkpoint of this step, or throws a NotFoundError that names the kept steps.
  void pull_checkpoint(TrialNumber number, const std::string& folder, Step step) const;
  /// The shell command that runs the trial again from any folder, by `tunemq try`. Empty if the
  /// client evaluated the trial, or if PBT changed its parameters on the way. `spec` is the result
  /// of `spec()`, which many calls can share.
  [[nodiscard]] std::string rerun_command(const Spec& spec, const TrialRecord& trial) const;
  /// Unpacks the code that was submitted, by default the latest. False if none was shipped.
  [[nodiscard]] bool pull_code(const std::string& folder,
                               std::optional<std::int64_t> revision = std::nullopt) const;
  /// Writes the pickled function that its trials run. False if they run none.
  [[nodiscard]] bool pull_function(const std::string& file,
                                   std::optional<std::int64_t> revision = std::nullopt) const;

  // All trials' output. These read many trials at a time, in bounded memory.

  /// The `log` of each trial, in order.
  [[nodiscard]] Stream<TrialOutput> logs(const TrialFilter& filter = {}) const;
  /// The stdout of each trial's last attempt, in order, for a spec with `keep_stdout`. It ends
  /// before the first trial that has not ended; with `follow`, it waits until the experiment has.
  [[nodiscard]] Stream<TrialOutput> stdouts(TrialNumber from = 0, bool follow = false) const;
  /// Unpacks the artifacts of each trial N into `folder`/N. Returns how many trials had any.
  std::int64_t pull_all_artifacts(const std::string& folder, const TrialFilter& filter = {}) const;
  /// Writes its events, items, code, checkpoints, artifacts and logs as one file, for
  /// `import_from`. Returns a warning for each file that the store has lost.
  std::vector<std::string> export_to(const std::string& file) const;

  // Control.

  /// Starts no more trials; those running go on.
  void pause() const;
  /// Undoes `pause` or `cancel`.
  void resume() const;
  /// Ends all trials now.
  void cancel() const;
  /// Creates no more trials, and completes when the present ones have ended.
  void close() const;
  /// Cancels it, and deletes all that is stored of it. A second call does nothing.
  void remove() const;
  /// Deletes the logs, checkpoints and artifacts of one that has ended, and keeps its results.
  void remove_files() const;
  void cancel_trial(TrialNumber number) const;
  /// Sets spec keys by dotted path, such as `{{"trials", 200}, {"stop.time", "2h"}}`.
  ExperimentStatus update(const Map& changes) const;

  // More trials, at any time.

  /// Adds sets beyond `trials`, also outside the space, and reopens an experiment that has ended.
  /// Returns the first trial of each. `domains` has those of names that the spec does not declare.
  std::vector<TrialNumber> add(const std::vector<AddedSet>& sets, const Map& domains = {}) const;
  /// Adds one set to run.
  TrialNumber add_set(const Params& params) const;
  /// Adds one trial that ran elsewhere.
  TrialNumber add_result(const Params& params, const Metrics& result) const;
  /// Adds the rows of a file as `--points` reads it. One with the objective's value is a result.
  AddedPoints add_points(const std::string& file, const std::string& encoding = "") const;

  // Your own searcher: `search: external`, or in addition to any other.

  /// Queues parameter sets for the agents, and returns the first trial of each.
  std::vector<TrialNumber> add_trials(const std::vector<Params>& sets) const;

  // Your own evaluation: a spec with no command.

  /// Takes the next trial for the caller to evaluate. Empty when there will be no more. The
  /// unfinished trials of a process on this host that has died are given out again first.
  [[nodiscard]] std::optional<TrialRecord> ask() const;
  /// Asks for a parameter of a trial from `ask`. `domain` is written as in a spec, or as for `-p`.
  [[nodiscard]] Value suggest(TrialNumber number, const std::string& name,
                              const Value& domain) const;
  /// Attaches text, numbers or lists to a trial from `ask`.
  void set_attrs(TrialNumber number, const Map& attrs) const;
  /// Reports an intermediate result of a trial from `ask`. The verdict `stop` ends the trial.
  [[nodiscard]] Verdict report(TrialNumber number, Step step, const Metrics& metrics) const;
  /// Completes a trial from `ask`. With no metrics, its last report is its result.
  void tell(TrialNumber number, const Metrics& metrics = {}, const Map& attrs = {}) const;
  /// Ends a trial from `ask` as pruned.
  void prune(TrialNumber number, const std::string& reason = "") const;
  /// Marks a trial from `ask` as failed.
  void fail(TrialNumber number, const TrialError& error) const;

 private:
  friend class Client;
  Experiment(std::shared_ptr<Session> session, const ExperimentStatus& status);

  std::shared_ptr<Session> session_;
  ExperimentId id_;
  std::string name_;
  bool resumed_ = false;
  std::vector<std::string> notes_;
};

/// The trial's own command line, which runs it without tunemq when typed in `folder`.
///
/// Returns a `tunemq try` command instead, with no `--broker`, if a plain command would behave
/// differently, as with `isolate_cwd`, or would reveal the values of `env`. Empty if the client
/// evaluated the trial.
[[nodiscard]] std::string rerun_command(const Spec& spec, const TrialRecord& trial,
                                        const std::string& folder = "");

}  // namespace tunemq
