#pragma once

#include "broker/journal.hpp"
#include "broker/redis/connection.hpp"

namespace tunemq::broker {

/// The journal in Redis:
///
///     tunemq:meta          hash: format, store, epoch, commits, results
///     tunemq:lease         the holder's name, with an expiry
///     tunemq:experiments   hash: each experiment's summary, by id
///     tunemq:journal:<id>  stream: field `event` of entry `<seq>-0` has the events that follow
///                          the entry before it, up to `seq`, packed one after another
///     tunemq:results       stream: entry `<id>-0` has the record in field `json`; capped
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
  Result<std::vector<FeedRecord>> read_stream(const std::string& key, std::int64_t after,
                                              std::int64_t limit);

  RedisConnection redis_;
  std::string holder_;
  std::string commit_script_;  ///< Its hash, since the lease was last acquired.
};

}  // namespace tunemq::broker
