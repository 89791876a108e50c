/// Sends pieces of logs to the broker. The last pieces of short jobs share a request, since a round
/// trip for each would cost about as much as the job.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "agent/background.hpp"

namespace tunemq::agent {

/// Pieces that are sent together.
struct LogBatch {
  std::vector<io::BatchItem> pieces;  ///< Until they are sent.
  Task<std::vector<Result<>>> sending;
  std::vector<Result<>> results;  ///< One for each piece, once they are there.
};

/// One piece on its way, which is polled like a Task. Dropping all of a batch cancels it.
class LogWrite {
 public:
  LogWrite() = default;
  LogWrite(std::shared_ptr<LogBatch> batch, std::size_t index)
      : batch_(std::move(batch)), index_(index) {}

  [[nodiscard]] bool pending() const { return batch_ != nullptr; }
  [[nodiscard]] std::optional<Result<>> take();

 private:
  std::shared_ptr<LogBatch> batch_;
  std::size_t index_ = 0;
};

class LogWriter {
 public:
  explicit LogWriter(Background& background) : background_(&background) {}

  /// `is_last` says that the piece ends its log.
  [[nodiscard]] LogWrite write(io::BatchItem piece, bool is_last);
  /// Call this at the end of each turn. With `may_wait`, last pieces are gathered for a moment.
  void advance(Seconds now, bool may_wait);

 private:
  void send(LogBatch& batch) const;

  Background* background_;
  std::shared_ptr<LogBatch> gathering_;
  std::optional<Seconds> gathering_since_;
};

}  // namespace tunemq::agent
