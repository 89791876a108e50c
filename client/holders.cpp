#include "client/holders.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "io/files/files.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/grammar/words.hpp"

namespace tunemq {
namespace {

constexpr const char* kUnknownStart = "?";

/// Empty if there is no such link.
std::string link_target(const char* path) {
  std::error_code absent;
  return std::filesystem::read_symlink(path, absent);
}

std::optional<std::string> own_place() {
  const auto boot = io::read_file("/proc/sys/kernel/random/boot_id");
  const std::string pids = link_target("/proc/self/ns/pid");
  const std::string clocks = link_target("/proc/self/ns/time");
  utsname system{};
  if (!boot || pids.empty() || ::uname(&system) != 0) return std::nullopt;
  return fmt::format("{} {} {}{}{}", static_cast<const char*>(system.nodename),
                     grammar::trim(*boot), pids, clocks.empty() ? "" : " ", clocks);
}

struct HolderProcess {
  std::string start;
  bool is_zombie = false;
};

/// Nothing if /proc hides the process, or lists those of another namespace.
std::optional<HolderProcess> read_holder_process(int pid) {
  // Of the fields in proc_pid_stat(5) that follow the program's name.
  constexpr std::size_t kState = 0;
  constexpr std::size_t kThreads = 17;
  constexpr std::size_t kStart = 19;
  const auto text = io::read_file(fmt::format("/proc/{}/stat", pid));
  if (!text || link_target("/proc/self") != std::to_string(::getpid())) return std::nullopt;
  const std::size_t name_end = text->rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split_text(std::string_view(*text).substr(name_end + 2), ' ');
  if (fields.size() <= kStart) return std::nullopt;
  // A process whose first thread has exited has the state Z too, while its other threads run.
  return HolderProcess{std::string(fields[kStart]),
                       fields[kState] == "Z" && parse_integer(fields[kThreads]) <= 1};
}

}  // namespace

std::optional<std::string> own_holder_name() {
  const auto place = own_place();
  if (!place) return std::nullopt;
  const auto process = read_holder_process(::getpid());
  return fmt::format("{} {} {}", ::getpid(), process ? process->start : kUnknownStart, *place);
}

bool holder_may_be_alive(const std::string& holder) {
  static const RE2 kName(R"(([1-9]\d*) (\S+) (.*))");
  int pid = 0;
  std::string start;
  std::string place;
  if (!RE2::FullMatch(holder, kName, &pid, &start, &place) || place != own_place()) return true;
  if (::kill(pid, 0) != 0 && errno == ESRCH) return false;
  const auto process = read_holder_process(pid);
  // Another start means that the id now belongs to a later process.
  return !process || (!process->is_zombie && (start == process->start || start == kUnknownStart));
}

}  // namespace tunemq
