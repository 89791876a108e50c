/// Rebuilds one experiment from its journal, a page at a time.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <vector>

#include "broker/journal.hpp"

namespace tunemq::broker {

class Replay {
 public:
  Replay(ExperimentId id, std::int64_t page) : id_(std::move(id)), page_(page) {}

  /// Applies about one page of events, and says whether the journal has ended. The failure is
  /// `invalid` if the journal is damaged, and anything else if the store could not be read.
  Result<bool> advance(Journal& journal);

  [[nodiscard]] Experiment& experiment() { return experiment_; }
  [[nodiscard]] std::int64_t events() const { return experiment_.seq; }

 private:
  struct Page {
    std::vector<event::Entry> entries;
    Result<> rest;  ///< Fails if the event after those is unreadable.
  };

  static Page decode(const std::vector<EventBatch>& batches, std::vector<event::Entry> spent);
  Result<> read_ahead(Journal& journal);

  ExperimentId id_;
  std::int64_t page_;
  Experiment experiment_;
  std::int64_t read_ = 0;  ///< The number of the last event that was read.
  bool read_all_ = false;
  std::deque<std::future<Page>> decoding_;
  /// The entries of the page applied last. The next decoder frees them, and uses their memory.
  std::vector<event::Entry> spent_;
};

}  // namespace tunemq::broker
