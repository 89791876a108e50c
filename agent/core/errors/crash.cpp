/// Reads the crash reports of C++, Rust, Go, Java, Node and R. Python's are in python.cpp.
#include "agent/core/errors/crash.hpp"

#include <algorithm>

#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kMessageLines = 8;

std::string_view text_before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view text_after(std::string_view text, std::string_view mark) {
  const std::size_t found = text.find(mark);
  return found == std::string_view::npos ? "" : text.substr(found + mark.size());
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

/// Nothing marks the end of a message, so it ends at a line that is plainly other output.
bool interrupts_message(std::string_view line) {
  const std::string_view text = trim_start(line);
  const bool stamped = line.size() > 4 && std::ranges::all_of(line.substr(1, 3), is_digit) &&
                       contains(line, ":");  // `2025-01-31 12:00`, `E0131 12:00`
  // A progress bar that was still open draws itself once more as the program exits.
  const bool progress = contains(line, "%|") || contains(line, "it/s") || contains(line, "s/it]") ||
                        starts_with_any(line, {"epoch", "Epoch", "step=", "{"});
  return stamped || progress || contains(line, "Warning: ") ||
         contains(line, "Traceback (most recent") ||
         starts_with_any(line, {"[", "wandb:", "make:", "make[", "note: run with", "Aborted",
                                "stack backtrace:", "Exception ignored", "Fatal Python error",
                                "Exception raised from", "Calls:", "In addition:", R"(""")",
                                "Execution halted", "INFO", "WARNING", "ERROR", "DEBUG"}) ||
         starts_with_any(text, {"File \"", "at ", "+-"});
}

bool is_frame_line(std::string_view line) {
  return !line.empty() && is_space(line[0]) && trim_start(line).starts_with("at ");
}

/// Reads `at function (place)` lines, which Java and Node print innermost first.
std::size_t read_frame_lines(Lines lines, std::size_t next, std::vector<Frame>& frames) {
  for (; next < lines.size() && is_frame_line(lines[next]); ++next) {
    const std::string_view text = trim_start(lines[next]).substr(3);
    const bool named = contains(text, "(");
    const std::string_view function = named ? trim(text_before(text, "(")) : "";
    std::string_view place =
        named ? text_before(text_after(text, "("), ")") : text_before(text, " {");
    consume(place, "file://");
    const bool library =
        starts_with_any(function, {"java.", "jdk.", "sun.", "scala.", "kotlin."}) ||
        place.starts_with("node:") || place == "<anonymous>" || contains(place, "/node_modules/");
    frames.push_back({std::string(place), std::string(function), "", library});
  }
  std::ranges::reverse(frames);
  return next;
}

/// Moves `next` from the line that holds `heading` past the exception's frames.
std::optional<Exception> read_stack(Lines lines, std::size_t& next, std::string_view heading) {
  std::optional<Exception> exception = parse_exception(heading);
  if (!exception) return std::nullopt;
  next = append_message_lines(lines, next + 1, exception->message);
  next = read_frame_lines(lines, next, exception->frames);
  return exception;
}

}  // namespace

std::optional<Exception> parse_exception(std::string_view line) {
  const std::string_view heading = text_before(line, ":");
  const std::string_view type = text_before(heading, " [");  // Node's `TypeError [ERR_CODE]: ...`
  const auto in_name = [](char c) {
    return is_letter(c) || is_digit(c) || contains("_.$<>", {&c, 1});
  };
  if (type.empty() || is_digit(type[0]) || !std::ranges::all_of(type, in_name)) return std::nullopt;
  return Exception{std::string(type), std::string(trim(text_after(line, ":")))};
}

std::size_t append_message_lines(Lines lines, std::size_t next, std::string& message) {
  for (std::size_t count = 1; next < lines.size(); ++next, ++count) {
    if (lines[next].empty() || interrupts_message(lines[next]) || count == kMessageLines) break;
    if (!message.empty()) message += '\n';
    message += lines[next];
  }
  return next;
}

std::optional<std::size_t> last_line_with(Lines lines, std::string_view part) {
  for (std::size_t index = lines.size(); index-- > 0;) {
    if (contains(lines[index], part)) return index;
  }
  return std::nullopt;
}

std::optional<Crash> find_cpp_crash(Lines lines) {
  constexpr std::string_view kGnu = "terminate called after throwing an instance of '";
  constexpr std::string_view kLlvm = "uncaught exception of type ";
  if (const auto at = last_line_with(lines, kGnu)) {
    Crash crash{.exception = {std::string(text_before(text_after(lines[*at], kGnu), "'"))},
                .end = *at + 1};
    if (crash.end < lines.size() && contains(lines[crash.end], "what():")) {
      crash.exception.message = trim(text_after(lines[crash.end], "what():"));
      crash.end = append_message_lines(lines, crash.end + 1, crash.exception.message);
    }
    return crash;
  }
  const auto at = last_line_with(lines, kLlvm);
  if (!at) return std::nullopt;
  const std::string_view text = text_after(lines[*at], kLlvm);
  return Crash{
      .exception = {std::string(text_before(text, ": ")), std::string(text_after(text, ": "))},
      .end = *at + 1};
}

std::optional<Crash> find_rust_crash(Lines lines) {
  constexpr std::string_view kMark = " panicked at ";
  const auto at = last_line_with(lines, kMark);
  if (!at || !contains(lines[*at], "thread '")) return std::nullopt;
  Crash crash{.exception = {"panic"}, .end = *at + 1};
  std::string_view place = text_after(lines[*at], kMark);
  if (consume(place, "'")) {  // Before Rust 1.73: 'message', place
    const std::size_t close = place.rfind("', ");
    crash.exception.message = place.substr(0, close);
    place = close == std::string_view::npos ? "" : place.substr(close + 3);
  } else {
    if (place.ends_with(':')) place.remove_suffix(1);
    crash.end = append_message_lines(lines, crash.end, crash.exception.message);
  }
  if (!place.empty()) crash.exception.frames.push_back({std::string(place)});
  while (crash.end < lines.size() && starts_with_any(lines[crash.end], {"stack back", " "})) {
    ++crash.end;
  }
  return crash;
}

std::optional<Crash> find_go_crash(Lines lines) {
  const auto is_heading = [](auto line) {
    return starts_with_any(line, {"panic: ", "fatal error: "});
  };
  const auto heading = std::find_if(lines.rbegin(), lines.rend(), is_heading);
  if (heading == lines.rend()) return std::nullopt;
  auto line = std::find_if(heading.base(), lines.end(),
                           [](auto text) { return text.starts_with("goroutine "); });
  if (line == lines.end()) return std::nullopt;

  // Other goroutines' stacks may follow, to the end of the output.
  Crash crash{.exception = {std::string(text_before(*heading, ": ")),
                            std::string(text_after(*heading, ": "))},
              .end = lines.size()};
  for (++line; lines.end() - line >= 2 && line[1].starts_with('\t'); line += 2) {
    const std::string_view function = line->substr(0, line->rfind('('));
    const std::string_view place = text_before(trim(line[1]), " +0x");
    const bool library = contains(place, "/go/src/") || contains(place, "/pkg/mod/") ||
                         contains(place, "/src/runtime/");
    crash.exception.frames.push_back({std::string(place), std::string(function), "", library});
  }
  std::ranges::reverse(crash.exception.frames);
  return crash;
}

std::optional<Crash> find_java_crash(Lines lines) {
  constexpr std::string_view kMark = "Exception in thread \"";
  std::optional<std::size_t> next = last_line_with(lines, kMark);
  if (!next) return std::nullopt;
  auto exception = read_stack(lines, *next, text_after(text_after(lines[*next], kMark), "\" "));
  if (!exception) return std::nullopt;
  Crash crash{*std::move(exception)};
  while (*next < lines.size()) {
    std::string_view line = lines[*next];
    if (line.starts_with('\t')) {  // `... 3 more`, or a suppressed exception
      ++*next;
      continue;
    }
    auto cause = consume(line, "Caused by: ") ? read_stack(lines, *next, line) : std::nullopt;
    if (!cause) break;
    crash.root_cause = std::move(cause);
  }
  crash.end = *next;
  return crash;
}

std::optional<Crash> find_node_crash(Lines lines) {
  for (std::size_t at = lines.size(); at-- > 0;) {
    if (!text_before(text_before(lines[at], ":"), " [").ends_with("Error")) continue;
    std::size_t next = at;
    auto exception = read_stack(lines, next, lines[at]);
    if (exception && !exception->frames.empty())
      return Crash{.exception = *std::move(exception), .end = next};
  }
  return std::nullopt;
}

std::optional<Crash> find_r_crash(Lines lines) {
  const std::optional<std::size_t> halted = last_line_with(lines, "Execution halted");
  for (std::size_t at = halted.value_or(0); at-- > 0;) {
    std::string_view line = lines[at];
    Crash crash{.exception = {"Error"}, .end = *halted + 1};
    if (consume(line, "Error in ")) {
      crash.exception.frames.push_back({std::string(text_before(line, " :"))});
      line = text_after(line, " :");
    } else if (!consume(line, "Error:")) {
      continue;
    }
    crash.exception.message = line;
    append_message_lines(lines, at + 1, crash.exception.message);
    return crash;
  }
  return std::nullopt;
}

}  // namespace tunemq::agent
