#include "agent/supervisor/stacks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <ranges>
#include <sstream>
#include <thread>
#include <vector>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::supervisor {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t kMaxBytes = std::size_t{48} << 10U;
constexpr std::size_t kMaxCommandBytes = 160;
constexpr std::uintmax_t kMaxSourceBytes = std::uintmax_t{4} << 20U;
constexpr Seconds kProcessTimeout{1.5};
constexpr Seconds kTreeTimeout{4};

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(std::move(line));
  return lines;
}

/// Such a trial could point the supervisor at files that only the supervisor may read.
bool is_confined(const LaunchRequest& launch) { return launch.user || launch.sandbox; }

std::string heading(const std::string& indent, bool first) {
  return indent + (first ? "Main thread" : "Thread") + " (most recent call last):\n";
}

std::string activity(const Process& process) {
  if (process.state == 'R') return "running";
  if (process.state == 'Z') return "ended, not waited for";
  if (process.state == 'T' || process.state == 't') return "stopped";
  const std::string where = process.read("wchan");
  return where.size() > 1 ? "waiting in " + where : "waiting";
}

std::string command_line(const Process& process, StackPurpose purpose) {
  std::istringstream words{process.read("cmdline")};
  std::string line;
  int operands = 0;
  for (std::string word; std::getline(words, word, '\0');) {
    const bool parameter = word.starts_with("--") || word.find('=') != std::string::npos;
    if (purpose == StackPurpose::error && (parameter || operands == 2)) break;
    operands += word.starts_with('-') ? 0 : 1;
    line += word + ' ';
  }
  if (line.empty()) line = process.read("comm");
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return line.size() > kMaxCommandBytes ? line.substr(0, kMaxCommandBytes) + "..." : line;
}

/// Whether the process is safe to signal. The signal would kill one that does not catch it, and
/// means something else to one that catches it but does not have our file open.
bool answers_with_stacks(const Process& process, const std::string& stack_file) {
  const std::string status = process.read("status");
  const std::string_view key = "\nSigCgt:";
  const std::size_t at = status.find(key);
  if (at == std::string::npos) return false;
  const std::uint64_t caught = std::strtoull(status.c_str() + at + key.size(), nullptr, 16);
  if (((caught >> (kStackSignal - 1)) & 1U) == 0) return false;

  std::error_code error;
  for (fs::directory_iterator entry{"/proc/" + std::to_string(process.pid) + "/fd", error}, end;
       !error && entry != end; entry.increment(error)) {
    std::error_code closed;
    if (fs::read_symlink(entry->path(), closed) == stack_file) return true;
  }
  return false;
}

/// What Python's faulthandler writes on the signal. It marks no end, so a pause counts as one.
std::string ask_for_stacks(const Process& process, const std::string& stack_file,
                           Seconds deadline) {
  const io::Fd file{::open(stack_file.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
  if (!file || ::ftruncate(file.get(), 0) != 0) return {};
  process.signal(kStackSignal);
  std::string dump(kMaxBytes, '\0');
  ssize_t size = 0;
  while (io::monotonic_time() < deadline) {
    std::this_thread::sleep_for(15ms);
    const ssize_t before = std::exchange(size, ::pread(file.get(), dump.data(), dump.size(), 0));
    if (size > 0 && size == before && dump[static_cast<std::size_t>(size) - 1] == '\n') break;
  }
  dump.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return dump;
}

/// The code at `  File "train.py", line 14 in main`, which faulthandler cannot give.
std::string source_of(const std::string& frame, const std::string& folder) {
  const std::size_t start = frame.find('"') + 1;
  const std::string_view separator = "\", line ";
  const std::size_t end = frame.rfind(separator);
  if (end == std::string::npos || end < start) return {};
  const fs::path path = fs::path(folder) / frame.substr(start, end - start);
  std::error_code error;
  if (fs::file_size(path, error) > kMaxSourceBytes || error) return {};
  const auto text = io::read_file(path);
  if (!text) return {};
  const std::vector<std::string> lines = lines_of(*text);
  const auto number = std::strtoul(frame.c_str() + end + separator.size(), nullptr, 10);
  if (number == 0 || number > lines.size()) return {};
  const std::string& line = lines[number - 1];
  const std::size_t first = line.find_first_not_of(" \t");
  return first == std::string::npos ? "" : line.substr(first, kMaxCommandBytes);
}

/// Puts the main thread first and each innermost frame last, as in a traceback.
std::string as_tracebacks(const std::string& dump, const std::string& indent,
                          const LaunchRequest& launch) {
  const bool quote = !is_confined(launch);
  const std::string own_files = "File \"" + fs::path(launch.stack_file).parent_path().string();
  const std::vector<std::string> lines = lines_of(dump);
  std::string text;
  std::string frames;
  for (const std::string& line : std::views::reverse(lines)) {
    if (line.starts_with("  File ")) {
      if (line.find(own_files) != std::string::npos) continue;
      frames += indent + line + '\n';
      const std::string source = quote ? source_of(line, launch.command.folder) : "";
      if (!source.empty()) frames += indent + "    " + source + '\n';
    } else if (line.ends_with("(most recent call first):") && !frames.empty()) {
      text += heading(indent, text.empty()) + std::exchange(frames, {});
    }
  }
  return text;
}

/// What elfutils says, where it is installed. It attaches as a debugger, which can interrupt a
/// system call. The system's own programs have no symbols, and are left alone.
std::string ask_for_native_stacks(const Process& process) {
  std::error_code error;
  const std::string pid = std::to_string(process.pid);
  const std::string program = fs::read_symlink("/proc/" + pid + "/exe", error);
  if (error || program.starts_with("/usr/bin/") || program.starts_with("/bin/")) return {};
  // A file, since a pipe that nobody reads meanwhile could fill up.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output{std::tmpfile(), std::fclose};
  if (!output) return {};
  const int file = ::fileno(output.get());
  auto child = io::Child::spawn({.argv = {"/usr/bin/eu-stack", "--source", "-n", "40", "-p", pid},
                                 .descriptors = {-1, file, -1, -1}});
  if (!child || !child->wait(kProcessTimeout)) return {};
  ::lseek(file, 0, SEEK_SET);
  auto dump = io::read_to_end(file);
  return dump ? *std::move(dump) : std::string();
}

/// Converts the output of eu-stack, which has `TID 7:` for each thread and then, innermost first,
/// `#0  0x7f1234 name` for each frame, with its file and line below.
std::string as_native_tracebacks(const std::string& dump, const std::string& indent) {
  std::vector<std::vector<std::string>> threads;
  for (const std::string& line : lines_of(dump)) {
    const std::size_t name = line.find(' ', line.find("0x"));
    if (line.starts_with("TID ")) {
      threads.emplace_back();
    } else if (!threads.empty() && line.starts_with('#')) {
      threads.back().push_back(name == std::string::npos ? "?"
                                                         : line.substr(name + 1, kMaxCommandBytes));
    } else if (!threads.empty() && !threads.back().empty() && line.starts_with("    ")) {
      threads.back().back() += " at " + line.substr(4);
    }
  }
  std::string text;
  for (const std::vector<std::string>& frames : threads) {
    if (!frames.empty()) text += heading(indent, text.empty());
    for (const std::string& frame : std::views::reverse(frames)) {
      text += indent + "  " + frame + '\n';
    }
  }
  return text;
}

}  // namespace

std::string describe_tree(std::span<const Process> tree, const LaunchRequest& launch,
                          StackPurpose purpose) {
  const Seconds deadline = io::monotonic_time() + kTreeTimeout;
  std::string text;
  std::string previous;
  for (std::size_t index = 0; index < tree.size(); ++index) {
    const Process& process = tree[index];
    const int depth = std::clamp(process.depth - tree.front().depth, 0, 16);
    const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
    std::string entry = indent + command_line(process, purpose) + "  [" + activity(process) + "]\n";
    const Seconds now = io::monotonic_time();
    if (now < deadline && answers_with_stacks(process, launch.stack_file)) {
      const std::string dump = ask_for_stacks(process, launch.stack_file, now + kProcessTimeout);
      entry += as_tracebacks(dump, indent + "  ", launch);
    } else if (now < deadline && purpose == StackPurpose::error && !is_confined(launch)) {
      entry += as_native_tracebacks(ask_for_native_stacks(process), indent + "  ");
    }
    // The workers of a pool mostly wait at the same place, which is shown once.
    if (std::exchange(previous, entry) == entry && entry.find('\n') + 1 < entry.size()) {
      entry = entry.substr(0, entry.find('\n')) + "  with the same stacks\n";
    }
    if (text.size() + entry.size() > kMaxBytes) {
      if (text.empty()) text = entry.substr(0, kMaxBytes) + '\n';
      return text + "... and " + std::to_string(tree.size() - index) + " more\n";
    }
    text += entry;
  }
  return text;
}

}  // namespace tunemq::supervisor
