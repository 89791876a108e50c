#include "cli/display/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include "client/tables/escaped_text.hpp"
#include "io/files/fd.hpp"
#include "io/process/process.hpp"
#include "schemas/base/utf8.hpp"
#include "schemas/codec/json.hpp"
#include "tunemq/errors.hpp"

namespace tunemq::cli {
namespace {

constexpr std::size_t kOutputBufferBytes = std::size_t{64} << 10U;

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

winsize screen_size(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col < 8 || size.ws_row < 2) {
    return {.ws_row = 24, .ws_col = 80};
  }
  return size;
}

}  // namespace

std::string printable(std::string_view text) { return escape_controls(text, "\n\t"); }

std::string printable_line(std::string_view text) { return escape_controls(text, ""); }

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

std::string shorten_cell(std::string_view line, std::size_t width) {
  std::size_t tail_width = display_width(line);
  if (tail_width <= width) return std::string(line);
  const std::size_t slash = line.find('/');
  if (slash == std::string_view::npos || line.find(' ') < slash) return shorten(line, width);
  const std::string head = shorten(line, std::max<std::size_t>(3, width / 3));
  while (!line.empty() && display_width(head) + tail_width > width) {
    tail_width -= utf8::column_width(utf8::take_character(line).code);
  }
  return head + std::string(line);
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

std::optional<std::size_t> stdout_width() {
  if (isatty(STDOUT_FILENO) == 0) return std::nullopt;
  return screen_size(STDOUT_FILENO).ws_col;
}

void print(std::string_view line) { write_stdout(printable(line) + "\n"); }

void print(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += printable(line) + "\n";
  write_stdout(text);
}

void print_json(const Value& value, int indent) { print_json_text(to_json(value, indent)); }

void print_json_text(std::string_view json) {
  write_stdout(escape_controls(json, "\n", Escapes::json) + "\n");
}

void BufferedOutput::print(std::string_view line) { append(printable(line) + "\n"); }

void BufferedOutput::print_json(const Value& value, std::string_view suffix) {
  append(escape_controls(to_json(value), "", Escapes::json).append(suffix));
}

void BufferedOutput::print_bytes(std::string_view bytes) {
  is_terminal_ ? append(printable(bytes)) : append(bytes);
}

void BufferedOutput::append(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kOutputBufferBytes) flush();
}

void BufferedOutput::flush() {
  if (!pending_.empty()) write_stdout(std::exchange(pending_, {}));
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
  const winsize screen = screen_size(STDERR_FILENO);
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
