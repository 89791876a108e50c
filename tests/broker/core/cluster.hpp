/// The broker's core with scripted agents: a test plays each worker's part by hand.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <string>

#include "broker/core/lookup.hpp"
#include "broker/core/queries/scans.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/scheduling/set_source.hpp"
#include "broker/core/state.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {

/// An agent named `name` with so many cores and GPUs.
Inventory machine(const std::string& name, int cpus, int gpus = 0);

/// A worker as its agent was told of it.
struct Started : WantedWorker {
  std::string agent;
  std::string experiment;
};

/// The start of a spec with one parameter, which `x_of` reads.
inline const std::string kSearch =
    "minimize: loss, search: random, params: {x: {uniform: [0, 1]}}, ";
inline double x_of(const Started& worker) { return worker.params.at("x").as<double>(); }

class Cluster {
 public:
  explicit Cluster(const std::vector<Inventory>& agents = {machine("a", 1)});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Checks that replaying the journal gives the live state.
  ~Cluster();

  /// `yaml` is a flow map's content. A name, a command and a seed are added if it has none.
  Result<request::Submit::Reply> try_submit(const std::string& yaml, request::Submit options = {},
                                            const Caller& caller = {});
  request::Submit::Reply submit(const std::string& yaml, request::Submit options = {},
                                const Caller& caller = {}) {
    return must(try_submit(yaml, std::move(options), caller));
  }
  template <class Request>
  auto send(const Request& request) {
    auto reply = execute(state, request);
    turn();
    return reply;
  }

  /// Stores a list of items for `each: {f: FILE}`.
  ItemList items(const std::vector<std::string>& values);

  void join(const Inventory& agent);
  /// The agent falls silent and forgets its workers.
  void crash(const std::string& agent);
  void pass(Seconds time);
  /// Drops all that is in memory, and replays the journal.
  void restart_broker();
  void turn();
  /// Stores what has been recorded, and decides nothing.
  void commit();

  /// The oldest worker that was started and not yet taken.
  Started take_started();
  [[nodiscard]] std::size_t untaken() const { return started_.size(); }
  void expect_nothing_else() const { EXPECT_EQ(started_.size(), 0) << "more workers started"; }

  /// Sends one record, twice, as an agent does whose acknowledgement is slow.
  void tell(const Started& worker, const WorkerUpdate& record);
  Verdict report(const Started& worker, double step, double loss);
  /// Answers as its agent would, and tells the broker. `domain` is YAML.
  Value suggest(const Started& worker, const std::string& name, const std::string& domain);
  /// What its agent is now told of the worker, if it is still wanted.
  std::optional<WantedWorker> wanted(const Started& worker);
  void checkpoint(const Started& worker, double step);
  void complete(const Started& worker, double loss);
  void fail(const Started& worker, const std::string& message);
  /// Completes each worker that starts, with the loss that `loss` gives, until none does.
  void complete_all(const std::function<double(const Started&)>& loss);

  ExperimentStatus status(const std::string& experiment = "x");
  /// The reply of an ErrorScan or a FrontScan.
  template <class Scan>
  auto scan(const std::string& experiment = "x") {
    Scan scan;
    while (true) {
      if (auto reply = scan.advance(*must(find_experiment(state, experiment)), 2)) return *reply;
    }
  }
  TrialRecord trial(TrialNumber number, const std::string& experiment = "x");

  State state;
  /// If false, the broker hears of a worker's start only when the test tells it.
  bool announces_starts = true;
  std::vector<std::string> released_blobs;
  std::vector<FeedRecord> feed;
  std::map<ExperimentId, std::vector<std::string>> journals;

 private:
  struct Host {
    Inventory inventory;
    AgentId id;
    std::map<WorkerId, std::pair<Demand, std::int64_t>> held;  ///< And how many records it sent.
  };

  void send_status(const Host& host, const std::optional<HeldWorker>& news = {});
  bool follow_assignment(Host& host);

  std::map<std::string, Host> hosts_;
  std::map<ExperimentId, std::vector<std::string>> provisional_;  ///< The journals of open imports.
  std::deque<Started> started_;
  std::map<ExperimentId, std::unique_ptr<SetSource>> samplers_;
  std::map<std::string, std::string> blobs_;
  std::int64_t version_ = 0;
};

}  // namespace tunemq::broker
