#include "agent/core/output/line_assembler.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "agent/core/output/text.hpp"
#include "schemas/base/utf8.hpp"

namespace tunemq::agent {
namespace {

constexpr char kEscape = '\x1b';

/// How many bytes come before the first control character. Looks at eight at a time.
std::size_t plain_length(std::string_view bytes) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= bytes.size(); length += sizeof word) {
    std::memcpy(&word, bytes.data() + length, sizeof word);
    if (((word - (kOnes * 0x20)) & ~word & (kOnes * 0x80)) != 0) break;
  }
  while (length < bytes.size() && static_cast<unsigned char>(bytes[length]) >= 0x20) ++length;
  return length;
}

/// Whether a cut after `line[at]` leaves every `name: value` in one piece.
bool can_cut_after(std::string_view line, std::size_t at) {
  if (!contains(" \t;|,", line.substr(at, 1))) return false;
  const char before = line[at - 1];
  const char after = line[at + 1];
  return !is_space(before) && before != ':' && before != '=' && !is_space(after) && after != ':' &&
         after != '=' && !is_digit(after);
}

}  // namespace

std::optional<LineAssembler::Piece> LineAssembler::next(std::string_view& bytes) {
  while (!bytes.empty()) {
    if (line_.size() >= kLineBytes) return cut_long_line();
    if (mode_ == Mode::text) {
      const std::size_t length = plain_length(bytes.substr(0, kLineBytes - line_.size()));
      if (length > 0) {
        write(bytes.substr(0, length));
        bytes.remove_prefix(length);
        continue;
      }
    }
    const char byte = bytes.front();
    bytes.remove_prefix(1);
    if (byte == '\n') {
      if (const auto piece = end_line()) return piece;
    } else if (mode_ == Mode::text) {
      on_control_byte(byte);
    } else {
      on_escaped_byte(byte);
    }
  }
  return std::nullopt;
}

std::string_view LineAssembler::unfinished() const {
  return !previous_frame_.empty() && trim_start(line_).empty() ? previous_frame_ : line_;
}

void LineAssembler::write(std::string_view text) {
  if (std::exchange(at_first_column_, false)) {
    if (!trim_start(line_).empty()) previous_frame_.swap(line_);
    line_.clear();
  }
  line_ += text;
}

void LineAssembler::on_control_byte(char byte) {
  if (byte == '\t') write("\t");
  if (byte == '\r') at_first_column_ = true;
  if (byte == kEscape) mode_ = Mode::escape;
  if (byte == '\b' && !line_.empty()) line_.resize(utf8::truncate(line_, line_.size() - 1).size());
}

void LineAssembler::on_escaped_byte(char byte) {
  if (byte == kEscape) {
    mode_ = Mode::escape;
  } else if (mode_ == Mode::command_string) {
    if (byte == '\a') mode_ = Mode::text;
  } else if (mode_ == Mode::control_sequence) {
    if (byte >= '0' && byte <= '?') {
      parameter_ = byte;
    } else {
      finish_control_sequence(byte);
    }
  } else if (byte == '[') {
    mode_ = Mode::control_sequence;
    parameter_ = 0;
  } else if (byte == ']') {
    mode_ = Mode::command_string;
  } else if (byte < ' ' || byte > '/') {  // Otherwise a byte follows, as in `ESC ( B`.
    mode_ = Mode::text;
  }
}

void LineAssembler::finish_control_sequence(char command) {
  if (command >= ' ' && command <= '/') return;
  mode_ = Mode::text;
  const bool erases_line = command == 'K' && parameter_ == '2';
  const bool to_first_column = command == 'G' && parameter_ <= '1';
  if (erases_line || to_first_column) at_first_column_ = true;
  if (command == 'A') {
    // A nested progress bar steps down, draws itself and steps up again, at every update.
    line_.clear();
    previous_frame_.clear();
    moved_up_ = true;
  }
}

std::optional<LineAssembler::Piece> LineAssembler::end_line() {
  // A newline ends any escape sequence, so that stray bytes cost one line at most.
  mode_ = Mode::text;
  at_first_column_ = false;
  piece_.swap(unfinished().data() == line_.data() ? line_ : previous_frame_);
  line_.clear();
  previous_frame_.clear();
  if (std::exchange(moved_up_, false) && piece_.empty()) return std::nullopt;
  return Piece{piece_};
}

LineAssembler::Piece LineAssembler::cut_long_line() {
  constexpr std::size_t kReach = 1024;  // Longer than any name with its value.
  const std::size_t earliest = line_.size() - kReach;
  std::size_t last = line_.size() - 2;
  while (last > earliest && !can_cut_after(line_, last)) --last;
  piece_.assign(line_, 0, last + 1);
  line_.erase(0, last + 1);
  previous_frame_.clear();
  return {piece_, false};
}

}  // namespace tunemq::agent
