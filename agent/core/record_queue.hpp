/// Holds a worker's records until the broker has acknowledged them, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "schemas/messages/agent_messages.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::agent {

/// A record gets its number when it is first sent, and never changes after that. When those not
/// yet sent outgrow `kMaxBytes` or `kMaxRecords`, every second report among them is dropped, except
/// those that decide a score: the best, the last of each metric that the spec names, and an awaited
/// one.
///
/// The store must not fill up either. Past `kAllReports`, only every second report is queued, then
/// every third, and so on: a worker that makes 100 million has under 200,000 recorded. The last
/// and the best of those left out are queued with the next record.
class RecordQueue {
 public:
  /// As MessagePack, in which a metric takes 10 bytes and its name.
  static constexpr std::size_t kMaxBytes = std::size_t{32} << 20U;
  static constexpr std::size_t kMaxRecords = 20'000;
  /// The most that one Status carries for one worker, unless a single record is larger.
  static constexpr std::size_t kWindowBytes = std::size_t{32} << 10U;

  static constexpr std::size_t kAllReports = 10'000;

  explicit RecordQueue(std::shared_ptr<const Spec> spec) : spec_(std::move(spec)) {}

  /// Something waits for an `awaited` record to be acknowledged, so it is sent at once.
  void push(WorkerUpdate record, bool awaited = false);
  void acknowledge(std::int64_t count);

  /// Fills in `first`, and `records` if any bytes are left. It takes their size from `bytes_left`.
  void write(HeldWorker& held, std::size_t& bytes_left);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// Whether `write` would give a record that it has not given before.
  [[nodiscard]] bool has_unsent() const;
  [[nodiscard]] bool has_awaited() const { return awaited_ > 0; }

 private:
  struct Entry {
    WorkerUpdate record;
    std::size_t bytes = 0;
    bool awaited = false;
  };

  void append(WorkerUpdate record, bool awaited);
  /// Adds the attributes to a record of them that is not yet sent, and says whether there was one.
  bool merge_into_unsent(const WorkerSetAttrs& added);
  void skip_report(WorkerUpdate report);
  void queue_skipped();
  void drop_every_second_report();

  std::shared_ptr<const Spec> spec_;
  std::deque<Entry> entries_;
  std::deque<WorkerUpdate> skipped_;  ///< Skipped reports that are still the last or the best.
  std::size_t reports_ = 0;
  std::size_t skipped_in_a_row_ = 0;  ///< Since a record was last queued.
  std::int64_t first_ = 1;
  std::size_t sent_ = 0;  ///< How many of `entries_` have their numbers.
  std::size_t sent_bytes_ = 0;
  std::size_t bytes_ = 0;
  std::size_t awaited_ = 0;
  /// How many records the last thinning left. The next waits for a quarter more, so that records
  /// which must all arrive are not looked through at each push.
  std::size_t left_by_thinning_ = 0;
};

}  // namespace tunemq::agent
