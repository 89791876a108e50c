/// Replays experiments from the journal into memory, and commits their new events.
#pragma once

#include <string>
#include <vector>

#include "broker/journal.hpp"

namespace tunemq::broker {

/// Works under one lease. After any failure from it, the state in memory is not to be trusted.
class Store {
 public:
  Store(Journal& journal, Lease lease) : journal_(&journal), lease_(std::move(lease)) {}

  /// Reads the catalog into an empty state, and replays the unfinished experiments.
  Result<> recover(State& state);

  /// Replays the experiment of that name or id, if there is one and it is not in memory.
  /// One that will not load is set aside, which is no failure.
  Result<> load(State& state, const std::string& experiment);

  /// Commits what is in the outbox, or only renews the lease, and hands the outbox over to be acted
  /// on. It then drops the finished experiments that have gone unused for longest.
  Result<Outbox> commit(State& state);

  [[nodiscard]] Journal& journal() const { return *journal_; }
  [[nodiscard]] const Lease& lease() const { return lease_; }

 private:
  Result<> replay(State& state, const ExperimentId& id);

  Journal* journal_;
  Lease lease_;
};

}  // namespace tunemq::broker
