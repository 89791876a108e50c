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
///     tunemq:journal:<id>  A stream of batches of events. The entry `<seq>-0` has one batch in its
///                          field `event`, and `seq` is the number of that batch's last event.
///     tunemq:results       A stream of the latest results. Each entry has the field `json`.
class RedisJournal : public Journal {
 public:
  explicit RedisJournal(RedisAddress address) : redis_(std::move(address)) {}

  Result<std::optional<Lease>> acquire(const Claim& claim) override;
  Result<> commit(Lease& lease, const Commit& commit) override;
  void release(const Lease& lease) override;
  Result<std::map<ExperimentId, std::string>> read_summaries() override;
  Result<std::vector<std::string>> read_entries(const ExperimentId& experiment, std::int64_t after,
                                                std::int64_t limit) override;
  Result<std::vector<FeedRecord>> read_feed(std::int64_t after, std::int64_t limit) override;

  /// Says which of the server's settings could lose what it has acknowledged.
  [[nodiscard]] std::vector<std::string> check_settings();

 private:
  struct StreamEntry {
    std::int64_t id = 0;
    std::string value;  ///< The value of its only field.
  };

  Result<std::vector<StreamEntry>> read_stream(const std::string& key, std::int64_t after,
                                               std::int64_t limit);

  RedisConnection redis_;
  std::string holder_;
  std::string commit_script_hash_;  ///< `acquire` loads the script, and Redis names it by this.
};

}  // namespace tunemq::broker
