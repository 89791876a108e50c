#include "cli/display/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include "io/files/fd.hpp"
#include "io/process/process.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

/// Escapes invalid bytes, and the control characters that are not in `kept`.
std::string escape_controls(std::string_view text, std::string_view kept, bool as_json) {
  std::string safe;
  while (!text.empty()) {
    const auto [bytes, code, valid] = utf8::take_character(text);
    if (valid && (!utf8::is_control(code) || kept.find(bytes) != std::string_view::npos)) {
      safe += bytes;
    } else if (code == '\n' || code == '\t') {
      safe += code == '\n' ? "\\n" : "\\t";
    } else if (!as_json && bytes.size() == 1) {
      safe += fmt::format("\\x{:02x}", std::uint32_t{code});
    } else {
      safe += fmt::format("\\u{:04x}", std::uint32_t{code});
    }
  }
  return safe;
}

bool locale_is_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto locale = io::environment_variable(name)) {
      return locale->ends_with("UTF-8") || locale->ends_with("utf8");
    }
  }
  return false;
}

void write_stdout(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() &&
      std::fflush(stdout) == 0) {
    return;
  }
  if (errno == EPIPE) throw ReaderGone{};
  throw_failure(io::system_failure("cannot write the output"));
}

/// Errors are ignored, because a closed terminal is no reason to stop an experiment.
void write_stderr(std::string_view bytes) { std::ignore = io::write_all(STDERR_FILENO, bytes); }

winsize screen_size() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 8 || size.ws_row < 2) {
    return {.ws_row = 24, .ws_col = 80};
  }
  return size;
}

}  // namespace

std::string printable(std::string_view text) { return escape_controls(text, "\n\t", false); }

std::string printable_line(std::string_view text) { return escape_controls(text, "", false); }

std::size_t display_width(std::string_view line) {
  std::size_t width = 0;
  while (!line.empty()) width += utf8::column_width(utf8::take_character(line).code);
  return width;
}

std::string shorten(std::string_view line, std::size_t width) {
  if (display_width(line) <= width) return std::string(line);
  std::string head;
  for (std::size_t used = 3; !line.empty();) {
    const utf8::Character character = utf8::take_character(line);
    used += utf8::column_width(character.code);
    if (used > width) break;
    head += character.bytes;
  }
  return head + "...";
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  return lines;
}

std::vector<std::string> align(std::vector<Row> rows, std::size_t headers) {
  std::vector<std::size_t> widths;
  std::vector<bool> used;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Row& row = rows[index];
    widths.resize(std::max(widths.size(), row.size()));
    used.resize(widths.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable_line(row[column]);
      widths[column] = std::max(widths[column], display_width(row[column]));
      if (index >= headers && !row[column].empty()) used[column] = true;
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!used[column]) continue;
      line += row[column] + std::string(widths[column] - display_width(row[column]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

void print(std::string_view line) { write_stdout(printable(line) + "\n"); }

void print(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += printable(line) + "\n";
  write_stdout(text);
}

void print_json(const Value& value, int indent) { print_json_text(to_json(value, indent)); }

void print_json_text(std::string_view json) {
  write_stdout(escape_controls(json, "\n", true) + "\n");
}

void say(std::string_view line) { write_stderr(printable(line) + "\n"); }

void say(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) say(line);
}

bool LiveLines::available() {
  if (isatty(STDERR_FILENO) == 0 || io::environment_variable("TERM") == "dumb") return false;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == getpgrp();
}

void LiveLines::draw(const std::vector<std::string>& lines) {
  const winsize screen = screen_size();
  std::vector<std::string> fitted;
  for (const std::string& line : lines) {
    if (fitted.size() + 1 == screen.ws_row) break;
    fitted.push_back(shorten(printable_line(line), screen.ws_col - 1U));
  }
  if (fitted == shown_) return;

  // Lines are overwritten and then trimmed, since clearing them first would flicker.
  std::string frame = shown_.empty() ? "" : fmt::format("\r\x1b[{}A", shown_.size());
  const bool styled = !io::environment_variable("NO_COLOR");
  for (const std::string& line : fitted) {
    frame += (styled && &line == fitted.data() ? fmt::format("\x1b[1m{}\x1b[0m", line) : line) +
             "\x1b[K\n";
  }
  write_stderr(frame + "\x1b[J");
  shown_ = std::move(fitted);
}

std::string progress_bar(double fraction, std::size_t width) {
  const bool unicode = locale_is_unicode();
  const auto filled =
      static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(width));
  std::string bar;
  for (std::size_t cell = 0; cell < width; ++cell) {
    bar += cell < filled ? (unicode ? "█" : "#") : (unicode ? "░" : "-");
  }
  return unicode ? bar : fmt::format("[{}]", bar);
}

}  // namespace tunemq::cli
