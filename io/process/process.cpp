#include "io/process/process.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/linux_abi.hpp"
#include "io/process/start_process.hpp"

namespace tunemq::io {
namespace {

/// P_PIDFD, with which waitid takes a pidfd. Headers from before glibc 2.36 lack it.
constexpr int kWaitForPidfd = 3;

/// The standard signals by number, which are the same on x86-64 and aarch64.
constexpr std::array kSignalNames{
    "",          "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",   "SIGTRAP", "SIGABRT", "SIGBUS",
    "SIGFPE",    "SIGKILL", "SIGUSR1",   "SIGSEGV", "SIGUSR2",  "SIGPIPE", "SIGALRM", "SIGTERM",
    "SIGSTKFLT", "SIGCHLD", "SIGCONT",   "SIGSTOP", "SIGTSTP",  "SIGTTIN", "SIGTTOU", "SIGURG",
    "SIGXCPU",   "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGPOLL", "SIGPWR",  "SIGSYS"};
static_assert(kSignalNames.size() == SIGSYS + 1);

bool is_executable(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string ExitStatus::describe() const {
  if (signal == 0) return "exit status " + std::to_string(code);
  if (signal > 0 && signal < std::ssize(kSignalNames)) return kSignalNames.at(signal);
  return "signal " + std::to_string(signal);
}

Result<Child> Child::spawn(const Launch& launch) {
  ensure(!launch.argv.empty(), "a launch names a program");
  const std::string& name = launch.argv.front();
  auto program = name.find('/') == std::string::npos ? find_program(name) : name;
  if (!program) return Failure{FailureCode::not_found, "cannot run " + name + ": not on PATH"};
  if (!launch.folder.empty() && !program->starts_with('/')) {
    program = absolute_path(".") + "/" + *program;
  }

  const int pid = start_process(*program, launch);
  if (pid < 0) {
    return system_failure("cannot run " + name + (launch.folder.empty() ? "" : " in ") +
                          launch.folder);
  }

  // No other process can have this pid yet, since nothing has reaped the child.
  Fd pidfd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
  if (!pidfd) {
    const Failure failure = system_failure("cannot watch " + name + " (this needs Linux 5.4)");
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
    return failure;
  }
  return Child{pid, std::move(pidfd)};
}

Child::Child(Child&& other) noexcept
    : pid_(other.pid_), pidfd_(std::move(other.pidfd_)), status_(other.status_) {}

Child& Child::operator=(Child&& other) noexcept {
  if (this == &other) return *this;
  kill_and_reap();
  pid_ = other.pid_;
  pidfd_ = std::move(other.pidfd_);
  status_ = other.status_;
  return *this;
}

Child::~Child() { kill_and_reap(); }

void Child::kill_and_reap() {
  if (!pidfd_ || status_) return;
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  ::syscall(SYS_pidfd_send_signal, pidfd_.get(), number, nullptr, 0);
}

std::optional<ExitStatus> Child::wait(Seconds timeout) {
  const Seconds deadline = monotonic_time() + timeout;
  while (!status_) {
    const double left = std::clamp((deadline - monotonic_time()).count(), 0.0, 3600.0);
    pollfd ended{.fd = pidfd_.get(), .events = POLLIN};
    if (::poll(&ended, 1, static_cast<int>(std::ceil(left * 1000))) > 0) return wait();
    if (left == 0) break;
  }
  return status_;
}

ExitStatus Child::wait() {
  if (status_) return *status_;
  ensure(static_cast<bool>(pidfd_), "a released child is not waited for");
  siginfo_t info{};
  long outcome = 0;
  do {
    outcome = ::syscall(SYS_waitid, kWaitForPidfd, pidfd_.get(), &info, WEXITED, nullptr);
  } while (outcome != 0 && errno == EINTR);

  if (outcome != 0) {
    status_ = {.code = -1};  // Something else reaped it, and its status is lost.
  } else if (info.si_code == CLD_EXITED) {
    status_ = {.code = info.si_status};
  } else {
    status_ = {.signal = info.si_status};
  }
  return *status_;
}

void Child::release() { pidfd_.reset(); }

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const std::string folders = environment_variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (std::size_t start = 0; start <= folders.size();) {
    const std::size_t end = std::min(folders.find(':', start), folders.size());
    std::string path = (end == start ? "." : folders.substr(start, end - start)) + "/" + name;
    if (is_executable(path)) return path;
    start = end + 1;
  }
  return std::nullopt;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace tunemq::io
