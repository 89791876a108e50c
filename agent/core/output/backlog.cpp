#include "agent/core/output/backlog.hpp"

#include <utility>

namespace tunemq::agent {

void LogBacklog::append(std::string_view text) {
  if (empty()) head_offset_ = length_;
  length_ += std::ssize(text);
  if (tail_.empty()) {
    const std::string_view fitting = text.substr(0, head_limit_ - head_.size());
    head_ += fitting;
    text.remove_prefix(fitting.size());
  }
  tail_ += text;
  // Trimming only at twice the limit moves each byte once at most.
  if (tail_.size() > 2 * tail_limit_) tail_.erase(0, tail_.size() - tail_limit_);
}

std::optional<LogChunk> LogBacklog::take() {
  if (!head_.empty()) return LogChunk{head_offset_, std::exchange(head_, {})};
  if (tail_.size() > tail_limit_) tail_.erase(0, tail_.size() - tail_limit_);
  if (tail_.empty()) return std::nullopt;
  const std::int64_t offset = length_ - std::ssize(tail_);
  return LogChunk{offset, std::exchange(tail_, {})};
}

}  // namespace tunemq::agent
