/// Measures the latencies that the broker's metrics show.
#pragma once

#include <algorithm>
#include <optional>

#include "broker/redis/redis_journal.hpp"
#include "io/clock.hpp"
#include "schemas/messages/requests.hpp"

namespace tunemq::broker {

inline void observe(request::Histogram& histogram, Seconds duration) {
  if (histogram.bounds.empty()) {
    histogram.bounds = {0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5};
    histogram.counts.resize(histogram.bounds.size() + 1);
  }
  const auto bound = std::ranges::lower_bound(histogram.bounds, duration.count());
  ++histogram.counts[static_cast<std::size_t>(bound - histogram.bounds.begin())];
  histogram.sum += duration;
}

/// Times the commits that write something.
class TimedJournal final : public RedisJournal {
 public:
  TimedJournal(const RedisAddress& address, Sharing sharing, request::Histogram& latency)
      : RedisJournal(address, sharing), latency_(latency) {}

  Result<> start_commit(const Lease& lease, const Commit& commit) override {
    started_ = commit.empty() ? std::nullopt : std::optional(io::monotonic_time());
    return RedisJournal::start_commit(lease, commit);
  }

  Result<> finish_commit(Lease& lease) override {
    Result<> result = RedisJournal::finish_commit(lease);
    if (started_) observe(latency_, io::monotonic_time() - *started_);
    return result;
  }

 private:
  request::Histogram& latency_;
  std::optional<Seconds> started_;
};

}  // namespace tunemq::broker
