/// Brings experiments from the journal into memory, and commits their new events.
#pragma once

#include <map>
#include <set>
#include <string>

#include "broker/replay.hpp"

namespace tunemq::broker {

/// Works under one lease. After any failure from it, the state in memory is not to be trusted.
class Store {
 public:
  Store(Journal& journal, Lease lease) : journal_(&journal), lease_(std::move(lease)) {}

  /// Reads the catalog into an empty state, and starts to replay the unfinished experiments.
  Result<> recover(State& state);
  /// Whether some of those are still being replayed.
  [[nodiscard]] bool recovering() const { return !unfinished_.empty(); }

  /// Starts to replay the experiment of that name or id, unless it is in memory. Says whether
  /// there is nothing left to wait for: it is in memory, is set aside, or does not exist.
  Result<bool> load(State& state, const std::string& experiment);
  /// The same, but content with the summary of an experiment that has ended.
  Result<bool> load_summary(State& state, const std::string& experiment);
  /// The present spec and code of an experiment, read from the one event that its summary names.
  /// Gives nothing if the summary names none or the event is damaged; a replay is then needed.
  Result<std::optional<RevisionSource>> read_source(const Summary& summary);
  /// Takes one replay a page further, and says whether any is left. Call it once a turn.
  Result<bool> continue_loading(State& state);

  /// Sends what is in the outbox to the store, or only a renewal of the lease, and hands the outbox
  /// over. Nothing in it may be acted on before `finish_commit`.
  Result<Outbox> start_commit(State& state);
  Result<> finish_commit() { return journal_->finish_commit(lease_); }

  [[nodiscard]] Journal& journal() const { return *journal_; }
  [[nodiscard]] const Lease& lease() const { return lease_; }

 private:
  Result<> advance_replay(State& state, ExperimentId id);

  Journal* journal_;
  Lease lease_;
  std::map<ExperimentId, Replay> replays_;
  std::set<ExperimentId> unfinished_;  ///< Those of `replays_` that `recover` began.
};

/// Takes out of memory the finished experiments that have gone unused for longest.
void evict_finished(State& state);

}  // namespace tunemq::broker
