/// Writes commands' output to stdout and stderr. Parameters, logs and errors may come from anyone,
/// so every function here escapes the control characters that a terminal would obey.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/base/value.hpp"

namespace tunemq::cli {

/// Spells out control characters and invalid UTF-8, as in `\x1b`. Newlines and tabs stay.
[[nodiscard]] std::string printable(std::string_view text);
/// The same, with newlines and tabs spelt out too.
[[nodiscard]] std::string printable_line(std::string_view text);

/// The columns that a printable line takes.
[[nodiscard]] std::size_t display_width(std::string_view line);
/// Cuts a printable line down to `width` columns, ending it with `...`.
[[nodiscard]] std::string shorten(std::string_view line, std::size_t width);
/// As `shorten`, but a path loses its middle, since its end tells it from the others.
[[nodiscard]] std::string shorten_cell(std::string_view line, std::size_t width);
[[nodiscard]] std::vector<std::string> split_lines(std::string_view text);

/// The width of the terminal on stdout. A pipe or a file has none.
[[nodiscard]] std::optional<std::size_t> stdout_width();

/// The `print` functions write results to stdout. If its reader has gone, they throw ReaderGone,
/// and the program ends quietly, as `cat` does.
void print(std::string_view line);
void print(const std::vector<std::string>& lines);
void print_json(const Value& value, int indent = -1);
/// The same for text that is JSON already.
void print_json_text(std::string_view json);

/// The same functions for long output, which they write in large pieces. End with `flush`.
class BufferedOutput {
 public:
  void print(std::string_view line);
  /// `suffix` follows the value as it is.
  void print_json(const Value& value, std::string_view suffix = "\n");
  /// Writes bytes as they are, unless stdout is a terminal.
  void print_bytes(std::string_view bytes);
  void flush();

 private:
  void append(std::string_view text);

  bool is_terminal_ = stdout_width().has_value();
  std::string pending_;
};

/// The `say` functions write progress and warnings to stderr.
void say(std::string_view line);
void say(const std::vector<std::string>& lines);

/// Thrown by the `print` functions when nobody reads stdout any more.
struct ReaderGone {};

/// The last lines of the terminal on stderr, redrawn in place. They are erased with this object.
class LiveLines {
 public:
  /// Whether stderr is a terminal that can do this, and the program is in its foreground.
  [[nodiscard]] static bool available();

  LiveLines() = default;
  LiveLines(const LiveLines&) = delete;
  LiveLines& operator=(const LiveLines&) = delete;
  ~LiveLines() { draw({}); }

  /// The first line is bold. What does not fit the screen is cut.
  void draw(const std::vector<std::string>& lines);

 private:
  std::vector<std::string> shown_;
};

/// `[####------]`, in block characters where the locale has them.
[[nodiscard]] std::string progress_bar(double fraction, std::size_t width);

}  // namespace tunemq::cli
