/// Turns a stream that was written for a terminal into plain lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tunemq::agent {

/// Drops escape sequences and control characters, and keeps only the last frame of a line that is
/// redrawn.
class LineAssembler {
 public:
  /// A longer line comes out in pieces.
  static constexpr std::size_t kLineBytes = std::size_t{64} << 10U;

  struct Piece {
    std::string_view text;  ///< Valid until the next call.
    bool ends_line = true;
  };

  /// Takes from the front of `bytes` until a piece is ready or they run out.
  [[nodiscard]] std::optional<Piece> next(std::string_view& bytes);
  /// The line that has no newline yet.
  [[nodiscard]] std::string_view unfinished() const;

 private:
  enum class Mode : std::uint8_t {
    text,
    escape,            ///< After `ESC`.
    control_sequence,  ///< After `ESC [`, until a letter: colours and moves of the cursor.
    command_string,    ///< After `ESC ]`, until a bell: window titles and links.
  };

  void write(std::string_view text);
  void on_control_byte(char byte);
  void on_escaped_byte(char byte);
  void finish_control_sequence(char command);
  std::optional<Piece> end_line();
  Piece cut_long_line();

  std::string line_;
  /// The last frame that was not blank. It stands for a line that is erased before it ends.
  std::string previous_frame_;
  std::string piece_;
  Mode mode_ = Mode::text;
  char parameter_ = 0;            ///< The last byte before a control sequence's command.
  bool at_first_column_ = false;  ///< The next text starts the line anew.
  bool moved_up_ = false;         ///< The next newline only returns to this line.
};

}  // namespace tunemq::agent
