/// The durable record of all experiments, and the lease on writing it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/core/state.hpp"

namespace tunemq::broker {

/// How long a lease lasts after a commit, and so how soon a standby can take over.
inline constexpr Seconds kLeaseLength{5};

/// Where a store stands.
struct Lease {
  std::string store;         ///< Changes when the store was wiped, or was seen to be rolled back.
  std::int64_t epoch = 0;    ///< Grows each time that the lease is taken.
  std::int64_t commits = 0;  ///< Those that wrote something, under any epoch.
  std::int64_t last_result = 0;
};

struct Commit {
  std::map<ExperimentId, Append> appends;
  std::map<ExperimentId, std::string> summaries;
  std::set<ExperimentId> deleted;
  std::vector<FeedRecord> feed;
  std::vector<std::string> audit;  ///< Records for the end of the audit log.

  [[nodiscard]] bool empty() const {
    return appends.empty() && summaries.empty() && deleted.empty() && feed.empty() && audit.empty();
  }
};

/// Consecutive events of one journal, which are stored together.
struct EventBatch {
  std::int64_t last = 0;  ///< The number of the last one.
  std::string packed;     ///< Their MessagePack, one after another.
};

struct Claim {
  std::string holder;         ///< One that holds the lease already takes it again at once.
  std::string new_store;      ///< The id to give a store that is empty or was rolled back.
  std::optional<Lease> seen;  ///< Where this broker last knew the store to stand.
};

/// A call that fails may have taken effect, or may do so later. The caller then forgets what it
/// has in memory and acquires the lease again, which fences off any write still on its way.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Starts a new epoch. Gives nothing while another broker holds the lease.
  virtual Result<std::optional<Lease>> acquire(const Claim& claim) = 0;
  /// Sends a commit, which writes all or nothing and renews the lease. It is refused unless the
  /// store stands where `lease` says and each journal ends where its append starts, though a
  /// provisional one may be replaced whole. Only one is in flight at a time. Reads may be made
  /// meanwhile, and may or may not see it.
  virtual Result<> start_commit(const Lease& lease, const Commit& commit) = 0;
  /// Whether `finish_commit` would return without waiting, also because the store is overdue.
  [[nodiscard]] virtual bool commit_answered() = 0;
  /// Waits for the commit in flight. On success it advances `lease`.
  virtual Result<> finish_commit(Lease& lease) = 0;
  /// Starts a commit and waits for it.
  Result<> commit(Lease& lease, const Commit& commit) {
    const Result<> started = start_commit(lease, commit);
    return started ? finish_commit(lease) : started;
  }
  /// Lets a standby take over without waiting.
  virtual void release(const Lease& lease) = 0;

  virtual Result<std::map<ExperimentId, std::string>> read_summaries() = 0;
  /// The batches that hold the `wanted` events after number `after`. It may give fewer if they are
  /// large, and gives none only at the end. The failure is `invalid` if one is damaged.
  virtual Result<std::vector<EventBatch>> read_batches(const ExperimentId& experiment,
                                                       std::int64_t after, std::int64_t wanted) = 0;
  /// The same, as up to `limit` single events.
  Result<std::vector<std::string>> read_entries(const ExperimentId& experiment, std::int64_t after,
                                                std::int64_t limit);
  /// Up to `limit` records of the results feed, whose oldest records may be gone. `experiment` is
  /// left empty.
  virtual Result<std::vector<FeedRecord>> read_feed(std::int64_t after, std::int64_t limit) = 0;
  /// The same from the audit log, whose records count from 1 and are never dropped.
  virtual Result<std::vector<std::string>> read_audit(std::int64_t after, std::int64_t limit) = 0;
};

}  // namespace tunemq::broker
