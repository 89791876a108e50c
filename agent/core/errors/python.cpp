/// Reads Python's tracebacks, and the stack dumps of its faulthandler.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdint>

#include "agent/core/errors/crash.hpp"
#include "agent/core/errors/signals.hpp"
#include "agent/core/output/text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::string_view kHeading = "Traceback (most recent call last):";

bool is_library(std::string_view path) {
  // Our own package, also where it runs from a checkout.
  const bool ours = contains(path, "/python/tunemq/");
  return ours || contains(path, "/site-packages/") || contains(path, "/dist-packages/") ||
         contains(path, "/lib/python3") || contains(path, "/lib64/python3") ||
         path.starts_with("<frozen ") || path.ends_with(".pyx") || path.ends_with(".pxi") ||
         path.ends_with("/tunemq_fork_server.py") || contains(path, "/runtime/python/");
}

/// `  File "a.py", line 3, in f`. The faulthandler leaves out the last comma, and a syntax error
/// has no function.
std::optional<Frame> parse_frame(std::string_view line) {
  const std::size_t close = line.rfind("\", line ");
  constexpr std::string_view kOpening = "  File \"";
  if (!line.starts_with(kOpening) || close == std::string_view::npos || close < kOpening.size()) {
    return std::nullopt;
  }
  const std::string_view path = line.substr(kOpening.size(), close - kOpening.size());
  std::string_view rest = line.substr(close + 8);
  const std::string_view number = rest.substr(0, rest.find_first_of(", "));
  rest.remove_prefix(number.size());
  consume(rest, ",");
  consume(rest, " in ");
  return Frame{fmt::format("{}:{}", path, number), std::string(rest), "", is_library(path)};
}

/// Removes PyTorch's `[rank0]: ` and the border that is drawn around an exception group.
std::string_view without_margin(std::string_view line) {
  if (line.starts_with("[rank") && contains(line, "]:")) {
    line.remove_prefix(line.find("]:") + 2);
    consume(line, " ");
  }
  std::string_view inner = trim_start(line);
  const bool bordered = inner.size() < line.size() && (inner == "|" || inner.starts_with("| "));
  if (!bordered) return line;
  inner.remove_prefix(std::min<std::size_t>(inner.size(), 2));
  return inner;
}

/// Reads frames and the exception after them, and moves `next` past both.
std::optional<Exception> read_traceback(Lines lines, std::size_t& next) {
  std::vector<Frame> frames;
  for (; next < lines.size() && !lines[next].ends_with(kHeading); ++next) {
    const std::string_view line = lines[next];
    if (auto frame = parse_frame(line)) {
      frames.push_back(*std::move(frame));
    } else if (line.starts_with("    ") && !frames.empty() && frames.back().source.empty()) {
      frames.back().source = trim(line);
    } else if (auto exception = parse_exception(line)) {
      exception->frames = std::move(frames);
      ++next;
      // A bare type has no message, so what follows it is other output.
      if (contains(line, ":")) next = append_message_lines(lines, next, exception->message);
      return exception;
    }
  }
  return std::nullopt;
}

std::string_view previous_text(Lines lines, std::size_t index) {
  while (index-- > 0) {
    if (!lines[index].empty()) return lines[index];
  }
  return "";
}

bool links_exceptions(std::string_view line) {
  return line.starts_with("The above exception was the direct cause") ||
         line.starts_with("During handling of the above exception");
}

bool has_user_frame(const Crash& crash) {
  const auto has = [](const Exception& exception) {
    return !std::ranges::all_of(exception.frames, &Frame::library);
  };
  return has(crash.exception) || (crash.root_cause && has(*crash.root_cause));
}

/// Reads all tracebacks in the order printed. Those that Python links by "The above exception..."
/// or "During handling..." become one Crash.
class TracebackReader {
 public:
  explicit TracebackReader(Lines lines) : lines_(lines) {}

  std::vector<Crash> read() && {
    for (std::size_t next = 0; next < lines_.size();) {
      const std::size_t start = next;
      const std::string_view line = lines_[start];
      const bool member =
          group_ != GroupState::none && trim_start(previous_text(lines_, start)).starts_with("+-");
      // A syntax error has no heading, nor has a member of a group that was never raised. The
      // heading counts first, since another process may print it in the middle of any line.
      const bool is_heading = line.ends_with(kHeading);
      if (is_heading || !(parse_frame(line) || (member && parse_exception(line)))) {
        ++next;
        if (!is_heading) continue;
      }
      if (auto exception = read_traceback(lines_, next))
        add(*std::move(exception), start, next, member);
    }
    return std::move(crashes_);
  }

 private:
  /// Whether the latest crash is an exception group.
  enum class GroupState : std::uint8_t {
    none,
    awaits_member,  ///< The group's own message only counts its members.
    has_member,     ///< Its first member now stands for it, and the others are skipped.
  };

  void add(Exception exception, std::size_t start, std::size_t end, bool member) {
    const std::string_view preface = previous_text(lines_, start);
    // Errors in destructors and exit handlers come after the one that ended the program.
    if (preface.starts_with("Exception ignored")) return;
    const bool linked = links_exceptions(preface) && !crashes_.empty();
    const bool is_group = exception.type.ends_with("ExceptionGroup");
    if (member || (linked && group_ == GroupState::has_member)) {
      Crash& group = crashes_.back();
      group.end = end;
      if (group_ == GroupState::has_member || is_group) return;
      group_ = GroupState::has_member;
      if (exception.frames.empty()) exception.frames = std::move(group.exception.frames);
      group.exception = std::move(exception);
      return;
    }
    if (!linked) crashes_.emplace_back();
    Crash& chain = crashes_.back();
    if (linked && !chain.root_cause) chain.root_cause = std::move(chain.exception);
    chain.exception = std::move(exception);
    chain.end = end;
    group_ = is_group ? GroupState::awaits_member : GroupState::none;
  }

  Lines lines_;
  std::vector<Crash> crashes_;
  GroupState group_ = GroupState::none;
};

/// torchrun's ChildFailedError is a table, whose last `exitcode : -6 (pid: 7)` is that of the rank
/// which failed first.
std::optional<std::string> describe_failed_rank(Lines lines) {
  const std::optional<std::size_t> index = last_line_with(lines, "  exitcode  : ");
  if (!index) return std::nullopt;
  const std::string_view rest = trim_start(lines[*index].substr(lines[*index].rfind(" : ") + 3));
  const std::optional<std::int64_t> code = parse_integer(rest.substr(0, rest.find(' ')));
  if (!code || *code < -NSIG) return std::nullopt;
  return *code < 0 ? "one of its ranks was killed by " + signal_name(static_cast<int>(-*code))
                   : fmt::format("one of its ranks exited with status {}", *code);
}

}  // namespace

std::optional<Crash> find_python_crash(Lines lines) {
  std::vector<std::string_view> plain(lines.size());
  std::ranges::transform(lines, plain.begin(), without_margin);
  std::vector<Crash> crashes = TracebackReader(plain).read();
  if (crashes.empty()) return std::nullopt;
  // A launcher such as torchrun fails in its turn, with none of the user's code on its stack.
  const auto users = std::find_if(crashes.rbegin(), crashes.rend(), has_user_frame);
  Crash& chosen = users == crashes.rend() ? crashes.back() : *users;
  chosen.end = crashes.back().end;
  if (chosen.exception.type.ends_with(".ChildFailedError")) {
    chosen.exception.message = describe_failed_rank(plain).value_or(chosen.exception.message);
  }
  return std::move(chosen);
}

std::vector<Frame> find_python_fault(Lines lines) {
  std::vector<Frame> frames;
  const std::optional<std::size_t> fatal = last_line_with(lines, "Fatal Python error: ");
  if (!fatal) return frames;
  const Lines dump = lines.subspan(*fatal);
  // With no current thread, the fault was in one that Python does not know; the main one is last.
  std::optional<std::size_t> heading = last_line_with(dump, "Current thread ");
  if (!heading) heading = last_line_with(dump, "(most recent call first)");
  if (!heading) return frames;
  for (const std::string_view line : dump.subspan(*heading + 1)) {
    if (!line.starts_with("  ")) break;
    if (auto frame = parse_frame(line)) frames.push_back(*std::move(frame));
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace tunemq::agent
