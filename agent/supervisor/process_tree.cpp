#include "agent/supervisor/process_tree.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <sstream>

#include "agent/supervisor/system_calls.hpp"
#include "io/files/files.hpp"

namespace tunemq::supervisor {
namespace {

std::string folder_of(int pid) { return "/proc/" + std::to_string(pid); }

std::string read_or_empty(const std::string& path) {
  auto content = io::read_file(path);
  return content ? *std::move(content) : std::string();
}

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    if (const int number = std::atoi(entry->path().filename().c_str())) numbers.push_back(number);
  }
  return numbers;
}

/// Lists a process's children. If the kernel was built without such lists, this reads all of /proc.
class ChildFinder {
 public:
  ChildFinder() {
    if (listed_) return;
    for (const int pid : numbered_entries("/proc")) {
      if (const auto process = find_process(pid)) by_parent_[process->parent].push_back(pid);
    }
  }

  std::vector<int> children(int pid) {
    if (!listed_) return by_parent_[pid];
    std::vector<int> found;
    const std::string threads = folder_of(pid) + "/task/";
    for (const int thread : numbered_entries(threads)) {
      std::istringstream list{read_or_empty(threads + std::to_string(thread) + "/children")};
      for (int child = 0; list >> child;) found.push_back(child);
    }
    return found;
  }

 private:
  bool listed_ = io::exists("/proc/thread-self/children");
  std::map<int, std::vector<int>> by_parent_;
};

/// The sum of the numbers after `keys`, in a file of `Key: number` lines.
std::optional<std::int64_t> sum_of(const std::string& text,
                                   std::initializer_list<std::string_view> keys) {
  std::int64_t sum = 0;
  for (const std::string_view key : keys) {
    const std::size_t at = text.find(key);
    if (at == std::string::npos) return std::nullopt;
    sum += std::strtoll(text.c_str() + at + key.size(), nullptr, 10);
  }
  return sum;
}

constexpr std::int64_t kKibibyte = 1024;

std::int64_t resident_memory(const Process& process) {
  const std::string status = process.read("status");
  const auto unbacked = sum_of(status, {"\nRssAnon:", "\nRssShmem:"});
  return kKibibyte * (unbacked ? *unbacked : sum_of(status, {"\nVmRSS:"}).value_or(0));
}

}  // namespace

std::optional<Process> find_process(int pid) {
  const std::string stat = read_or_empty(folder_of(pid) + "/stat");
  // The program's name comes before, in parentheses, and may hold anything.
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;

  // Numbered as in proc(5).
  constexpr std::size_t kParent = 4;
  constexpr std::size_t kSession = 6;
  constexpr std::size_t kFirstTime = 14;
  constexpr std::size_t kThreads = 20;
  constexpr std::size_t kStarted = 22;
  std::array<std::int64_t, kStarted + 1> field{};
  char* rest = const_cast<char*>(stat.c_str()) + name_end + 3;
  for (std::size_t index = kParent; index <= kStarted; ++index) {
    field.at(index) = std::strtoll(rest, &rest, 10);
  }
  const std::int64_t ticks =
      field[kFirstTime] + field[kFirstTime + 1] + field[kFirstTime + 2] + field[kFirstTime + 3];
  return Process{
      .pid = pid,
      .parent = static_cast<int>(field[kParent]),
      .session = static_cast<int>(field[kSession]),
      .state = stat[name_end + 2],
      .started = field[kStarted],
      .threads = field[kThreads],
      .cpu = Seconds{static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK))}};
}

std::string Process::read(std::string_view name) const {
  return read_or_empty(folder_of(pid) + '/' + std::string(name));
}

void Process::signal(int number) const {
  // The descriptor pins whichever process has the pid now; its start time says if that is ours.
  const io::Fd handle{static_cast<int>(::syscall(kSysPidfdOpen, pid, 0))};
  const auto present = find_process(pid);
  if (!present || present->started != started) return;
  if (handle) {
    ::syscall(kSysPidfdSendSignal, handle.get(), number, nullptr, 0);
  } else {
    ::kill(pid, number);
  }
}

std::vector<Process> descendants(int root, std::span<const int> excluded) {
  ChildFinder finder;
  std::vector<Process> found;
  std::vector<Process> unvisited{{.pid = root, .depth = -1}};
  while (!unvisited.empty()) {
    const Process parent = unvisited.back();
    unvisited.pop_back();
    if (parent.pid != root) found.push_back(parent);
    const std::vector<int> children = finder.children(parent.pid);
    for (const int pid : std::views::reverse(children)) {
      if (std::ranges::find(excluded, pid) != excluded.end()) continue;
      auto child = find_process(pid);
      if (!child || child->parent != parent.pid) continue;
      child->depth = parent.depth + 1;
      unvisited.push_back(*child);
    }
  }
  return found;
}

bool is_only_child(int pid) {
  return read_or_empty("/proc/thread-self/children") == std::to_string(pid) + ' ';
}

std::int64_t resident_memory(std::span<const Process> processes) {
  std::int64_t total = 0;
  for (const Process& process : processes) total += resident_memory(process);
  return total;
}

std::int64_t proportional_memory(std::span<const Process> processes) {
  std::int64_t total = 0;
  for (const Process& process : processes) {
    const auto share = sum_of(process.read("smaps_rollup"), {"\nPss_Anon:", "\nPss_Shmem:"});
    total += share ? kKibibyte * *share : resident_memory(process);
  }
  return total;
}

std::int64_t transferred_bytes(std::span<const Process> processes) {
  std::int64_t total = 0;
  for (const Process& process : processes) {
    // Pages of a mapped file come from the disk with no read call.
    total += sum_of(process.read("io"), {"rchar:", "wchar:", "read_bytes:"}).value_or(0);
  }
  return total;
}

}  // namespace tunemq::supervisor
