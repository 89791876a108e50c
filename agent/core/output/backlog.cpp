#include "agent/core/output/backlog.hpp"

#include <algorithm>

namespace tunemq::agent {
namespace {

std::string take_front(std::deque<char>& bytes, std::int64_t most) {
  std::string front(static_cast<std::size_t>(std::min(most, std::ssize(bytes))), '\0');
  std::copy_n(bytes.begin(), front.size(), front.begin());
  bytes.erase(bytes.begin(), bytes.begin() + std::ssize(front));
  return front;
}

}  // namespace

void LogBacklog::append(std::string_view text) {
  if (empty()) head_offset_ = length_;
  length_ += std::ssize(text);
  if (tail_.empty()) {
    const std::string_view fitting = text.substr(0, head_limit_ - head_.size());
    head_.insert(head_.end(), fitting.begin(), fitting.end());
    text.remove_prefix(fitting.size());
  }
  tail_.insert(tail_.end(), text.begin(), text.end());
  if (tail_.size() > tail_limit_)
    tail_.erase(tail_.begin(), tail_.end() - static_cast<std::ptrdiff_t>(tail_limit_));
}

std::optional<LogChunk> LogBacklog::take(std::int64_t most) {
  if (empty()) return std::nullopt;
  if (head_.empty()) return LogChunk{length_ - std::ssize(tail_), take_front(tail_, most)};
  LogChunk chunk{head_offset_, take_front(head_, most)};
  head_offset_ += std::ssize(chunk.bytes);
  return chunk;
}

}  // namespace tunemq::agent
