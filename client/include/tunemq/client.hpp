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
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "errors.hpp"
#include "experiment.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq {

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
  /// Polled while a call waits. Once it is true, the call throws UnreachableError.
  std::function<bool()> cancelled;
  /// Called with false when a call has lost the broker, and with true when it has it back.
  std::function<void(bool connected)> on_connection;
  /// How `Experiment::rerun_command` names the tunemq program.
  std::string program = "tunemq";
  /// The state folder that the broker serves. `rerun_command` then gives `--dir`, not `--broker`.
  std::optional<std::string> state_folder;
};

struct SubmitOptions {
  /// If an experiment has this name, renames it with a number and starts a new one.
  bool fresh = false;
  /// When an experiment is resumed, what to do with its failed and its unfinished trials.
  request::Rerun failed = request::Submit{}.failed;
  request::Rerun unfinished = request::Submit{}.unfinished;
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
  std::string json;  ///< The whole record, as the broker published it.
};

class Client {
 public:
  /// `brokers` is one address, or those of a broker and its standbys with commas between.
  /// Nothing is sent until the first call.
  explicit Client(const std::string& brokers, ClientOptions options = {});

  /// Creates the experiment, or resumes the one of that name. With `spec.ship`, it first sends a
  /// snapshot of `spec.workdir`.
  Experiment submit(const Spec& spec, const SubmitOptions& options = {}) const;
  /// Finds an experiment by its name or id. An empty `name` finds the broker's only experiment.
  [[nodiscard]] Experiment experiment(const std::string& name = "") const;
  /// Oldest first.
  [[nodiscard]] std::vector<ExperimentStatus> experiments() const;
  /// Creates an experiment from a file of `Experiment::export_to`, under `name` if that is given.
  Experiment import_from(const std::string& file,
                         const std::optional<std::string>& name = std::nullopt) const;

  [[nodiscard]] std::vector<AgentRecord> agents() const;
  /// Gives the agent no more work; it exits when its trials have ended.
  void drain(const std::string& agent) const;

  /// The feed across experiments. It never ends. A cursor of another store is a NotFoundError.
  [[nodiscard]] Stream<FeedRecord> results(FeedCursor from = {}) const;
  /// Reads one page of `results`, for callers with their own loop. It may be empty.
  [[nodiscard]] std::vector<FeedRecord> read_results(const FeedCursor& from,
                                                     Seconds wait = {}) const;

  /// The broker's version and the id of its store.
  [[nodiscard]] request::Hello::Reply hello() const;
  [[nodiscard]] request::GetLatencies::Reply latencies() const;

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace tunemq
