#include "agent/core/errors/cause.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/core/errors/crash.hpp"
#include "agent/core/output/text.hpp"

namespace tunemq::agent {
namespace {

constexpr std::size_t kTypeBytes = 200;
constexpr std::size_t kMessageBytes = 1500;
constexpr std::size_t kTracebackBytes = 4000;
constexpr std::size_t kLineBytes = 300;
constexpr std::size_t kFrames = 6;
constexpr std::size_t kTailLines = 20;
/// If more lines than this follow a crash report, the program handled that error and went on.
constexpr std::size_t kLinesAfterCrash = 40;
/// How many lines at the end are searched for an error message. Usage text may follow one.
constexpr std::size_t kErrorMessageLines = 8;

/// What a shell exits with when it cannot run a program, and when a signal ended one.
constexpr int kShellCannotRun = 126;
constexpr int kShellNotFound = 127;
constexpr int kShellSignalBase = 128;

/// Removes `workdir` from the start of each path in `text`.
std::string with_relative_paths(std::string_view workdir, std::string text) {
  while (workdir.ends_with('/')) workdir.remove_suffix(1);
  if (workdir.empty()) return text;
  const std::string prefix = std::string(workdir) + '/';
  for (std::size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
    const bool starts_path = at == 0 || contains(" \t\n'\"(=:[", {&text[at - 1], 1});
    if (!starts_path) {
      ++at;
      continue;
    }
    text.erase(at, prefix.size() + (text.compare(at + prefix.size(), 2, "./") == 0 ? 2 : 0));
  }
  return text;
}

/// The user's innermost frames, or if the user has none, the innermost of all.
std::string format_frames(std::vector<Frame> frames, std::size_t most = kFrames) {
  if (std::ranges::all_of(frames, &Frame::library)) {
    most = 1;
  } else {
    std::erase_if(frames, [](const Frame& frame) { return frame.library; });
  }
  const auto recursion = std::ranges::unique(frames, {}, &Frame::place);
  frames.erase(recursion.begin(), recursion.end());
  std::string text;
  for (const Frame& frame : std::span(frames).last(std::min(most, frames.size()))) {
    text += frame.function.empty() ? fmt::format("{}\n", frame.place)
                                   : fmt::format("{} in {}\n", frame.place, frame.function);
    if (!frame.source.empty()) text += fmt::format("  {}\n", printable(frame.source, kLineBytes));
  }
  return text;
}

std::string headline(const Exception& exception) {
  const std::string_view message = trim(exception.message);
  const std::string first = printable(message.substr(0, message.find('\n')), kLineBytes);
  return first.empty() ? exception.type : fmt::format("{}: {}", exception.type, first);
}

TrialError error_from_crash(const Crash& crash) {
  TrialError error{.kind = ErrorKind::exception,
                   .type = crash.exception.type,
                   .message = printable(trim(crash.exception.message), kMessageBytes / 2),
                   .traceback = format_frames(crash.exception.frames)};
  if (!crash.root_cause) return error;
  const Exception& root = *crash.root_cause;
  const std::string frames = format_frames(root.frames, kFrames / 2);
  if (headline(root) == headline(crash.exception)) {
    // A pool of processes raises a worker's exception again in the parent.
    error.traceback = format_frames(crash.exception.frames, kFrames / 2) + frames;
    return error;
  }
  if (!contains(error.message, headline(root))) {
    const std::string cause = fmt::format("caused by {}", headline(root));
    error.message += error.message.empty() ? cause : fmt::format(" ({})", cause);
  }
  if (!frames.empty()) {
    error.traceback =
        fmt::format("{}caused by {} at\n{}", format_frames(crash.exception.frames, kFrames / 2),
                    root.type, frames);
  }
  return error;
}

/// The crash report, of any runtime, that ends last.
std::optional<Crash> find_crash(Lines lines) {
  std::optional<Crash> last;
  for (const auto find : {find_python_crash, find_cpp_crash, find_rust_crash, find_go_crash,
                          find_java_crash, find_node_crash, find_r_crash}) {
    std::optional<Crash> crash = find(lines);
    if (crash && (!last || crash->end > last->end)) last = std::move(crash);
  }
  if (last && lines.size() - last->end > kLinesAfterCrash) return std::nullopt;
  return last;
}

bool has_text(std::string_view line) {
  return std::ranges::any_of(line, [](char c) { return is_letter(c) || !is_ascii(c); });
}

/// Whether the line only points to help, as many programs do after any error.
bool is_closing_advice(std::string_view line) {
  static constexpr auto kOpenings = std::to_array<std::string_view>(
      {"see ", "please see ", "for more ", "for help", "for details", "for usage", "try '", "try `",
       "try \"", "run '", "run `", "run with ", "re-run with ", "rerun with ", "use --", "type '",
       "set the environment variable ", "hint: ", "note: "});
  return std::ranges::any_of(kOpenings, [&](std::string_view opening) {
    return starts_with_folded(trim_start(line), opening);
  });
}

/// Leaves out the advice at the end, which is the same for different errors, unless that is all.
Lines without_closing_advice(Lines lines) {
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    return has_text(line) && !is_closing_advice(line);
  });
  return last == lines.rend() ? lines : Lines(lines.begin(), last.base());
}

bool is_error_message(std::string_view line) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"error:",       "error ",  "error]",        "exception",   "fatal",   "fail",
       "cannot",       "can't",   "could not",     "not found",   "no such", "no module",
       "invalid",      "denied",  "unable",        "unknown",     "assert",  "corrupt",
       "unrecognized", "missing", "out of memory", "double free", "smashing"});
  const std::string lower = lower_case(line);
  // Warnings, and tools that only pass on the failure of what they ran.
  if (contains(lower, "warning") || lower.starts_with("make") || lower.starts_with("srun:")) {
    return false;
  }
  return std::ranges::any_of(kWords, [&](std::string_view word) { return contains(lower, word); });
}

std::optional<std::string> last_error_message(Lines lines) {
  const Lines last = lines.last(std::min(lines.size(), kErrorMessageLines));
  const auto found = std::find_if(last.rbegin(), last.rend(), is_error_message);
  if (found == last.rend()) return std::nullopt;
  return printable(trim(*found), kMessageBytes / 2);
}

TrialError explain_signal(int signal, Lines lines) {
  TrialError error{.kind = ErrorKind::signal,
                   .type = signal_name(signal),
                   .message = fmt::format("killed by {}", signal_name(signal)),
                   .traceback = format_frames(find_python_fault(lines))};
  if (signal == SIGKILL) {
    error.message += ", which is what the kernel does when memory runs out";
  } else if (const std::string_view meaning = signal_meaning(signal); !meaning.empty()) {
    error.message += fmt::format(" ({})", meaning);
  }
  if (signal != SIGABRT) return error;
  // An abort is the program's own doing, and it usually says why first.
  const std::size_t dump =
      last_line_with(lines, "Fatal Python error: Aborted").value_or(lines.size());
  if (const auto message = last_error_message(lines.first(dump))) {
    error.message = fmt::format("{} ({})", *message, error.type);
  }
  return error;
}

TrialError explain_status(int code, Lines lines) {
  const std::string status = fmt::format("exit status {}", code);
  if (const auto message = last_error_message(lines)) {
    const bool never_ran = code == kShellCannotRun || code == kShellNotFound ||
                           contains(*message, ": can't open file ");
    if (never_ran) return {.kind = ErrorKind::launch, .message = *message};
    return {.message = fmt::format("{} ({})", *message, status)};
  }
  const auto last = std::find_if(lines.rbegin(), lines.rend(), has_text);
  if (last == lines.rend()) return {.message = fmt::format("{}, with no message", status)};
  return {.message =
              fmt::format("{} after printing: {}", status, printable(trim(*last), kLineBytes))};
}

/// The signal itself, or the one behind a shell's exit status.
int fatal_signal(ExitStatus status) {
  if (status.signal != 0) return status.signal;
  for (const int signal : {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV}) {
    if (status.code == kShellSignalBase + signal) return signal;
  }
  return 0;
}

/// Makes the text printable, short and the same on every agent, and adds the end of the log.
TrialError normalise_error(TrialError error, std::string_view output, std::string_view workdir) {
  error.type = printable(error.type, kTypeBytes);
  error.message = printable(trim(with_relative_paths(workdir, error.message)), kMessageBytes);
  if (error.message.empty()) error.message = "raised with no message";
  error.traceback =
      printable(trim_end(with_relative_paths(workdir, error.traceback)), kTracebackBytes);
  error.log_tail = log_tail(output);
  return error;
}

}  // namespace

ExitStatus ExitStatus::of_wait_status(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                             : ExitStatus{.code = WEXITSTATUS(status)};
}

int ExitStatus::as_in_shell() const { return signal != 0 ? kShellSignalBase + signal : code; }

TrialError explain_exit(ExitStatus status, std::string_view output, std::string_view workdir) {
  const std::vector<std::string_view> lines = split_lines(trim_end(output));
  const int signal = fatal_signal(status);
  std::optional<Crash> crash;
  if (signal == 0) {
    crash = find_crash(lines);
  } else if (signal == SIGABRT) {
    crash = find_cpp_crash(lines);
    if (!crash) crash = find_rust_crash(lines);
    if (crash && crash->exception.frames.empty())
      crash->exception.frames = find_python_fault(lines);
  }
  if (crash) return normalise_error(error_from_crash(*crash), output, workdir);
  return normalise_error(signal != 0 ? explain_signal(signal, lines)
                                     : explain_status(status.code, without_closing_advice(lines)),
                         output, workdir);
}

TrialError explain_stated_error(const StatedError& stated, std::string_view output,
                                std::string_view workdir) {
  std::optional<Crash> crash = find_python_crash(split_lines(stated.traceback));
  if (!crash) {
    return normalise_error({ErrorKind::exception, stated.type, stated.message, stated.traceback},
                           output, workdir);
  }
  if (!stated.type.ends_with("ExceptionGroup")) {
    if (!stated.type.empty()) crash->exception.type = stated.type;
    if (!stated.message.empty()) crash->exception.message = stated.message;
  }
  return normalise_error(error_from_crash(*crash), output, workdir);
}

std::string log_tail(std::string_view output) {
  const std::vector<std::string_view> lines = split_lines(trim_end(output));
  std::string tail;
  for (std::string_view line : Lines(lines).last(std::min(lines.size(), kTailLines))) {
    if (!tail.empty()) tail += '\n';
    if (line.size() > kLineBytes) {
      tail += printable(line.substr(0, kLineBytes), kLineBytes / 2);
      line = last_bytes(line, kLineBytes / 2);
    }
    tail += printable(line, kLineBytes);
  }
  return tail;
}

}  // namespace tunemq::agent
