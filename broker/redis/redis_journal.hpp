/// Stores the broker's journal in Redis. Each commit is one Lua script, so it is atomic.
#pragma once

#include "broker/journal.hpp"
#include "broker/redis/connection.hpp"

namespace tunemq::broker {

/// These are its keys:
///
///     tunemq:meta          A hash with the fields format, store, epoch, commits and results.
///     tunemq:lease         The name of the leading broker. It expires unless it is renewed.
///     tunemq:experiments   A hash of each experiment's summary, by id.
///     tunemq:results       A stream of the latest results. Each entry has the field `json`.
///     tunemq:audit         A stream of the audit log. Each entry has the field `z`.
///     tunemq:journal:<id>  A stream of batches of events. The entry `<seq>-0` is the batch whose
///                          last event has the number `seq`. Its field `z` holds that number and
///                          the events. Formats 1 and 2 had only the events, in the field `event`.
///
/// Summaries and the fields `z` are compressed, with a checksum; see compression.hpp.
class RedisJournal : public Journal {
 public:
  /// Whether other brokers can reach the server. If not, commits do not renew the lease, so an idle
  /// broker writes nothing to the disk.
  enum class Sharing : std::uint8_t { shared, exclusive };

  explicit RedisJournal(const RedisAddress& address, Sharing sharing = Sharing::shared)
      : redis_(address), reads_(address), sharing_(sharing) {}

  Result<std::optional<Lease>> acquire(const Claim& claim) override;
  Result<> start_commit(const Lease& lease, const Commit& commit) override;
  [[nodiscard]] bool commit_answered() override { return redis_.has_reply(); }
  Result<> finish_commit(Lease& lease) override;
  void release(const Lease& lease) override;
  Result<std::map<ExperimentId, std::string>> read_summaries() override;
  Result<std::vector<EventBatch>> read_batches(const ExperimentId& experiment, std::int64_t after,
                                               std::int64_t wanted) override;
  Result<std::vector<FeedRecord>> read_feed(std::int64_t after, std::int64_t limit) override;
  Result<std::vector<std::string>> read_audit(std::int64_t after, std::int64_t limit) override;

  /// Turns readable when the commit in flight is answered. It is -1 while there is none.
  [[nodiscard]] int commit_fd() const { return redis_.reply_fd(); }

  /// While the store is full, a commit that deletes also drops all but the feed's newest records.
  /// They are copies, and would keep most of the room that the deletion is meant to free.
  void set_full(bool full) { full_ = full; }

 private:
  struct StreamEntry {
    std::int64_t id = 0;
    std::string field;  ///< It has only one.
    std::string value;
  };

  /// Gives nothing if its checksum or its number is wrong.
  static std::optional<EventBatch> unpack_batch(StreamEntry entry);
  Result<std::vector<StreamEntry>> read_stream(const std::string& key, std::int64_t after,
                                               std::int64_t limit);

  RedisConnection redis_;
  RedisConnection reads_;  ///< Reads have their own, as the other may be awaiting a commit.
  Lease after_commit_;     ///< Where the store stands if the commit in flight succeeds.
  Sharing sharing_;
  bool full_ = false;
  std::string holder_;
  std::string commit_script_hash_;  ///< `acquire` loads the script, and Redis names it by this.
};

}  // namespace tunemq::broker
