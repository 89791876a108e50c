/// Joins the stored pieces of one trial's logs into the text that people read.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <utility>

#include "io/blobs/blob_client.hpp"
#include "schemas/base/text.hpp"

namespace tunemq {

/// Each method returns the next part of the text. A line in brackets marks a later attempt or a
/// gap.
class LogText {
 public:
  /// Where the next piece of the present attempt's log starts.
  [[nodiscard]] std::int64_t offset() const { return offset_; }

  [[nodiscard]] std::string add(io::LogPiece piece) {
    if (piece.bytes.empty()) return "";
    const std::int64_t dropped = piece.offset - offset_;
    offset_ = piece.offset + std::ssize(piece.bytes);
    if (dropped > 0) piece.bytes.insert(0, mark(format_size(dropped) + " dropped here"));
    mid_line_ = !piece.bytes.ends_with('\n');
    return std::move(piece.bytes);
  }

  [[nodiscard]] std::string begin_attempt(std::int64_t attempt, const std::string& agent) {
    offset_ = 0;
    return mark(fmt::format("attempt {} on {}", attempt, agent));
  }

 private:
  std::string mark(const std::string& text) {
    return fmt::format("{}[tunemq: {}]\n", std::exchange(mid_line_, false) ? "\n" : "", text);
  }

  std::int64_t offset_ = 0;
  bool mid_line_ = false;
};

}  // namespace tunemq
