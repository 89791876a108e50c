/// The journal in memory, for the simulation. It passes the same contract suite as Redis.
#pragma once

#include <algorithm>

#include "broker/journal.hpp"

namespace tunemq::broker {

/// What the Redis server would hold.
struct MemoryStore {
  Seconds now{};
  Lease lease;
  std::string holder;
  Seconds held_until{};
  std::map<ExperimentId, std::vector<std::string>> journals;
  std::set<ExperimentId> provisional;
  std::map<ExperimentId, std::string> summaries;
  std::vector<FeedRecord> feed;
  std::vector<std::string> audit;
};

/// One broker's connection. A commit takes effect when it is started, and is answered at once.
class MemoryJournal : public Journal {
 public:
  explicit MemoryJournal(MemoryStore& store) : store_(store) {}

  Result<std::optional<Lease>> acquire(const Claim& claim) override {
    holder_ = claim.holder;
    if (store_.now < store_.held_until && store_.holder != holder_) return std::optional<Lease>();
    Lease& lease = store_.lease;
    const bool rolled_back =
        claim.seen && claim.seen->store == lease.store && lease.commits < claim.seen->commits;
    if (lease.store.empty() || rolled_back) lease.store = claim.new_store;
    lease.epoch = std::max(lease.epoch + 1, static_cast<std::int64_t>(store_.now.count() * 1000));
    renew();
    return std::optional(lease);
  }

  Result<> start_commit(const Lease& lease, const Commit& commit) override {
    answer_ = write(lease, commit);
    return {};
  }

  [[nodiscard]] bool commit_answered() override { return true; }

  Result<> finish_commit(Lease& lease) override {
    if (!answer_) return answer_.failure();
    lease = *answer_;
    return {};
  }

  void release(const Lease& lease) override {
    if (lease.epoch == store_.lease.epoch) store_.held_until = {};
  }

  Result<std::map<ExperimentId, std::string>> read_summaries() override { return store_.summaries; }

  Result<std::vector<EventBatch>> read_batches(const ExperimentId& experiment, std::int64_t after,
                                               std::int64_t wanted) override {
    std::vector<EventBatch> batches;
    if (const auto journal = store_.journals.find(experiment); journal != store_.journals.end()) {
      for (std::string& event : page(journal->second, after, wanted))
        batches.push_back({++after, std::move(event)});
    }
    return batches;
  }

  Result<std::vector<FeedRecord>> read_feed(std::int64_t after, std::int64_t limit) override {
    return page(store_.feed, after, limit);
  }

  Result<std::vector<std::string>> read_audit(std::int64_t after, std::int64_t limit) override {
    return page(store_.audit, after, limit);
  }

 protected:
  /// What the server does when a commit arrives. Returns where the store stands after it.
  Result<Lease> write(Lease lease, const Commit& commit) {
    const Lease& stands = store_.lease;
    const bool tails_match = std::ranges::all_of(commit.appends, [&](const auto& append) {
      const auto journal = store_.journals.find(append.first);
      if (append.second.after == 0 && store_.provisional.contains(append.first)) return true;
      return append.second.after ==
             (journal == store_.journals.end() ? 0 : std::ssize(journal->second));
    });
    if (lease.store != stands.store || lease.epoch != stands.epoch ||
        lease.commits != stands.commits || !tails_match) {
      return Failure{FailureCode::unreachable, "the commit was fenced off"};
    }
    for (const FeedRecord& record : commit.feed) {
      store_.feed.push_back({.id = ++lease.last_result, .json = record.json});
    }
    for (const auto& [id, append] : commit.appends) {
      if (store_.provisional.erase(id) > 0 && append.after == 0) store_.journals.erase(id);
      if (append.provisional) store_.provisional.insert(id);
      std::ranges::copy(append.entries, std::back_inserter(store_.journals[id]));
    }
    std::ranges::copy(commit.audit, std::back_inserter(store_.audit));
    for (const auto& [id, summary] : commit.summaries) store_.summaries[id] = summary;
    for (const ExperimentId& id : commit.deleted) {
      store_.journals.erase(id);
      store_.summaries.erase(id);
    }
    lease.commits += commit.empty() ? 0 : 1;
    store_.lease = lease;
    renew();
    return lease;
  }

  /// What `finish_commit` will say.
  Result<Lease> answer_ = Failure{FailureCode::unreachable, "no commit was started"};

 private:
  template <class T>
  static std::vector<T> page(const std::vector<T>& all, std::int64_t after, std::int64_t limit) {
    return {all.begin() + std::min(after, std::ssize(all)),
            all.begin() + std::min(after + limit, std::ssize(all))};
  }

  void renew() {
    store_.holder = holder_;
    store_.held_until = store_.now + kLeaseLength;
  }

  MemoryStore& store_;
  std::string holder_;
};

}  // namespace tunemq::broker
