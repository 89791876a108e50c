/// Holds the part of a worker's log that is not yet sent, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace tunemq::agent {

/// The arguments of io::BlobClient::write_log.
struct LogChunk {
  std::int64_t offset = 0;
  std::string bytes;
};

/// When the worker prints faster than its log is sent, this keeps the oldest `head` and the newest
/// `tail` bytes. The offsets of the chunks then skip the bytes that were dropped.
class LogBacklog {
 public:
  static constexpr std::size_t kDefaultBytes = std::size_t{1} << 20U;

  explicit LogBacklog(std::size_t head = kDefaultBytes, std::size_t tail = kDefaultBytes)
      : head_limit_(head), tail_limit_(tail) {}

  void append(std::string_view text);
  /// Removes up to `most` of the oldest adjacent bytes. The caller holds them until they are
  /// written.
  [[nodiscard]] std::optional<LogChunk> take(std::int64_t most);

  [[nodiscard]] bool empty() const { return head_.empty() && tail_.empty(); }
  /// Of the whole log, with what was taken or dropped.
  [[nodiscard]] std::int64_t length() const { return length_; }

 private:
  std::size_t head_limit_;
  std::size_t tail_limit_;
  std::deque<char> head_;
  std::deque<char> tail_;  ///< Ends at `length_`.
  std::int64_t head_offset_ = 0;
  std::int64_t length_ = 0;
};

}  // namespace tunemq::agent
