/// The client library: submits experiments to a broker, follows them and reads their results.
///
///     tunemq::Client client{"tcp://broker:7700"};
///     auto experiment = client.submit(tunemq::load_spec("digits.yaml"));
///     for (const tunemq::Event& event : experiment.events()) { /* until it ends */ }
///     auto best = experiment.best();
///
/// Calls block, and throw the exceptions of errors.hpp. A request whose reply is lost is sent
/// again, and is carried out once. Any number of threads may share a client and its handles.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "comparison.hpp"
#include "errors.hpp"
#include "experiment.hpp"
#include "items.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq {

struct PreparedItems;

/// Reads a YAML or JSON spec. Its `workdir` is the file's folder unless it names another.
/// `encoding`, such as `shift_jis`, is needed only for a file that is not Unicode.
[[nodiscard]] Spec load_spec(const std::string& file, const std::string& encoding = "");

/// Builds a spec from the keys that a file would have. `workdir` starts from the current folder.
[[nodiscard]] Spec make_spec(const Map& keys);

struct ClientOptions {
  /// A key file from `tunemq keygen`. By default the one that TUNEMQ_KEY names, if any.
  std::optional<std::string> key_file;
  /// How long a call keeps trying while no broker answers.
  Seconds patience{30};
  /// Like `patience`, for the calls that follow progress: `wait`, `events`, `results` and a
  /// followed `log`. By default they try for ever.
  std::optional<Seconds> stream_patience;
  /// How long a call waits for its reply while the broker still answers probes.
  Seconds deadline{120};
  /// Polled while a call waits. Once it is true, the call throws CancelledError.
  std::function<bool()> cancelled;
  /// Called with false when a call has lost the broker, and with true when it has it back.
  std::function<void(bool connected)> on_connection;
  /// How `Experiment::rerun_command` names the tunemq program.
  std::string program = "tunemq";
  /// The state folder that the broker serves. `rerun_command` then gives `--dir`, not `--broker`.
  std::optional<std::string> state_folder;
  /// Once a stop is requested, a call that waits throws CancelledError.
  std::stop_token stop_token;
};

struct SubmitOptions {
  /// If an experiment has this name, renames it with a number and starts a new one.
  bool fresh = false;
  /// When an experiment is resumed, what to do with its failed and its unfinished trials.
  request::Rerun failed = request::Submit{}.failed;
  request::Rerun unfinished = request::Submit{}.unfinished;
  /// Goes on with a stored experiment although its space, command, search or stopping changed.
  bool amend = false;
  /// By name, values for the spec's `each`, in place of its files: `each: {f: "-"}` will do.
  std::map<std::string, ItemValues> items;
  /// For the command line, which reads a batch's items before it connects. It replaces `items`.
  std::shared_ptr<const PreparedItems> prepared_items;
};

/// A place in the results feed. Store it to go on from there later.
struct FeedCursor {
  std::int64_t after = 0;  ///< The id of the last record that was read.
  std::string store;  ///< The id of the store that the record came from. Empty matches any store.
};

/// One record of the feed across experiments.
struct FeedRecord {
  FeedCursor cursor;  ///< The place just after this record; `cursor.after` is its id.
  /// How many records just before this one were trimmed from the feed unread.
  std::int64_t missed = 0;
  std::string type;  ///< `trial_finished`, `best_changed` or `experiment_finished`.
  std::string experiment;
  std::optional<TrialRecord> trial;
  std::string json;                  ///< The whole record, as the broker published it.
  std::optional<Seconds> time;       ///< Unix time. Records from before release 0.3.0 have none.
  std::optional<std::string> owner;  ///< The name of the key that submitted the experiment.
};

struct PruneOptions {
  Seconds older_than{};     ///< The least time since an experiment ended.
  bool files_only = false;  ///< Keeps the results, and deletes logs, checkpoints and artifacts.
};

class Client {
 public:
  /// `brokers` is one address, or those of a broker and its standbys with commas between.
  /// Nothing is sent until the first call.
  explicit Client(const std::string& brokers, const ClientOptions& options = {});
  /// Takes the addresses from TUNEMQ_BROKER, and throws InvalidError if that is not set.
  explicit Client(const ClientOptions& options = {});

  /// A client of the same brokers, whose calls and handles `stop` can end.
  [[nodiscard]] Client with_stop_token(std::stop_token stop) const;

  /// Creates the experiment, or resumes the one of that name. With `spec.ship`, it first sends a
  /// snapshot of `spec.workdir`. The files of `each` and the patterns of `glob` start from there.
  Experiment submit(const Spec& spec, const SubmitOptions& options = {}) const;
  /// Finds an experiment by its name or id. An empty `name` finds the broker's only experiment.
  [[nodiscard]] Experiment experiment(const std::string& name = "") const;
  /// Oldest first.
  [[nodiscard]] std::vector<ExperimentStatus> experiments() const;
  /// Finds each experiment as `experiment` does, and says how their specs differ.
  [[nodiscard]] Comparison compare(const std::vector<std::string>& names) const;
  /// The experiments that `prune` would delete. Those that run, or that another needs, are spared.
  [[nodiscard]] std::vector<ExperimentStatus> prunable(const PruneOptions& options) const;
  /// Deletes those experiments or their files, and returns them as they were before.
  std::vector<ExperimentStatus> prune(const PruneOptions& options) const;
  /// Creates an experiment from a file of `Experiment::export_to`, under `name` if that is given.
  Experiment import_from(const std::string& file,
                         const std::optional<std::string>& name = std::nullopt) const;

  [[nodiscard]] std::vector<AgentRecord> agents() const;
  /// Gives the agent no more work; it exits when its trials have ended.
  void drain(const std::string& agent) const;
  /// Undoes `drain`, if the agent has not exited yet.
  void undrain(const std::string& agent) const;
  /// What each experiment runs, and what more it could run if there were room.
  [[nodiscard]] std::vector<ExperimentDemand> demand() const;

  /// Who changed what, oldest first, from the record after id `after` up to the present.
  [[nodiscard]] Stream<AuditRecord> audit(std::int64_t after = 0) const;
  /// Reads one page of `audit`. An empty one marks the end.
  [[nodiscard]] std::vector<AuditRecord> read_audit(std::int64_t after) const;

  /// The feed across experiments. It never ends. A cursor of another store is a NotFoundError.
  [[nodiscard]] Stream<FeedRecord> results(FeedCursor from = {}) const;
  /// The cursor from which `results` gives only what happens from now on.
  [[nodiscard]] FeedCursor feed_end() const;
  /// Reads one page of `results`, for callers with their own loop. It may be empty.
  [[nodiscard]] std::vector<FeedRecord> read_results(const FeedCursor& from,
                                                     Seconds wait = {}) const;

  /// The broker's version, its health, the id of its store, and the caller's role.
  [[nodiscard]] request::Hello::Reply hello() const;
  [[nodiscard]] request::GetLatencies::Reply latencies() const;

 private:
  explicit Client(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  std::shared_ptr<Session> session_;
};

}  // namespace tunemq
