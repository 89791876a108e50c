/// Python's tracebacks, and the dumps of its faulthandler.
#include <algorithm>

#include "agent/core/errors/crash.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::string_view kHeading = "Traceback (most recent call last):";

bool is_library(std::string_view path) {
  const std::size_t package = path.rfind("/tunemq/");
  // Our own package, also where it runs from a checkout.
  const bool ours = package != std::string_view::npos && path.rfind('/') == package + 7 &&
                    path.substr(0, package).ends_with("/python");
  return ours || contains(path, "/site-packages/") || contains(path, "/dist-packages/") ||
         contains(path, "/lib/python3") || contains(path, "/lib64/python3") ||
         path.starts_with("<frozen ") || path.ends_with(".pyx") || path.ends_with(".pxi") ||
         path.ends_with("/tunemq_fork_server.py");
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
  return Frame{std::string(path) + ':' + std::string(number), std::string(rest), "",
               is_library(path)};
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
std::optional<Thrown> read_traceback(Lines lines, std::size_t& next) {
  std::vector<Frame> frames;
  for (; next < lines.size() && !lines[next].ends_with(kHeading); ++next) {
    const std::string_view line = lines[next];
    if (auto frame = parse_frame(line)) {
      frames.push_back(*std::move(frame));
    } else if (line.starts_with("    ") && !frames.empty() && frames.back().source.empty()) {
      frames.back().source = trim(line);
    } else if (auto thrown = parse_thrown(line)) {
      thrown->frames = std::move(frames);
      ++next;
      // A bare type has no message, so what follows it is other output.
      if (contains(line, ":")) next = continue_message(lines, next, thrown->message);
      return thrown;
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

bool is_link(std::string_view line) {
  return line.starts_with("The above exception was the direct cause") ||
         line.starts_with("During handling of the above exception");
}

bool has_user_frame(const Crash& crash) {
  const auto has = [](const Thrown& thrown) {
    return !std::ranges::all_of(thrown.frames, &Frame::library);
  };
  return has(crash.thrown) || (crash.root && has(*crash.root));
}

/// Gathers the chains of exceptions in the order printed.
class Chains {
 public:
  explicit Chains(Lines lines) : lines_(lines) {}

  std::vector<Crash> read() && {
    for (std::size_t next = 0; next < lines_.size();) {
      const std::size_t start = next;
      const std::string_view line = lines_[start];
      const bool member = in_group_ && trim_start(previous_text(lines_, start)).starts_with("+-");
      // A syntax error has no heading, nor has a member of a group that was never raised.
      if (!parse_frame(line) && !(member && parse_thrown(line))) {
        ++next;
        if (!line.ends_with(kHeading)) continue;
      }
      if (auto thrown = read_traceback(lines_, next)) add(*std::move(thrown), start, next, member);
    }
    return std::move(chains_);
  }

 private:
  void add(Thrown thrown, std::size_t start, std::size_t end, bool member) {
    const std::string_view preface = previous_text(lines_, start);
    // Errors in destructors and exit handlers come after the one that ended the program.
    if (preface.starts_with("Exception ignored")) return;
    const bool linked = is_link(preface) && !chains_.empty();
    const bool is_group = thrown.type.ends_with("ExceptionGroup");
    if (member || (linked && in_group_ && group_resolved_)) {
      // A group only counts its members, so the first of them stands for it.
      Crash& group = chains_.back();
      group.end = end;
      if (group_resolved_ || is_group) return;
      group_resolved_ = true;
      if (thrown.frames.empty()) thrown.frames = std::move(group.thrown.frames);
      group.thrown = std::move(thrown);
      return;
    }
    if (!linked) chains_.emplace_back();
    Crash& chain = chains_.back();
    if (linked && !chain.root) chain.root = std::move(chain.thrown);
    chain.thrown = std::move(thrown);
    chain.end = end;
    in_group_ = is_group;
    group_resolved_ = false;
  }

  Lines lines_;
  std::vector<Crash> chains_;
  bool in_group_ = false;
  bool group_resolved_ = false;
};

}  // namespace

std::optional<Crash> find_python_crash(Lines lines) {
  std::vector<std::string_view> plain(lines.size());
  std::ranges::transform(lines, plain.begin(), without_margin);
  std::vector<Crash> chains = Chains(plain).read();
  if (chains.empty()) return std::nullopt;
  // A launcher such as torchrun fails in its turn, with none of the user's code on its stack.
  const auto users = std::find_if(chains.rbegin(), chains.rend(), has_user_frame);
  Crash& chosen = users == chains.rend() ? chains.back() : *users;
  chosen.end = chains.back().end;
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
