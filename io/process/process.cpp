#include "io/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "io/clock.hpp"
#include "io/files/files.hpp"

namespace tunemq::io {
namespace {

constexpr int kMappedDescriptors = std::tuple_size_v<decltype(Launch::descriptors)>;

/// What posix_spawn does between clone and exec.
class SpawnPlan {
 public:
  explicit SpawnPlan(const Launch& launch) {
    ::posix_spawn_file_actions_init(&actions_);
    for (int target = 0; target < kMappedDescriptors; ++target) {
      map(launch.descriptors.at(target), target);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, kMappedDescriptors);
    if (!launch.folder.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions_, launch.folder.c_str());
    }

    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    const int session = launch.own_session ? POSIX_SPAWN_SETSID : 0;
    ::posix_spawnattr_setflags(
        &attributes_, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | session));
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    ::posix_spawn_file_actions_destroy(&actions_);
    ::posix_spawnattr_destroy(&attributes_);
  }

  /// 0, or an errno.
  int start(pid_t& pid, const std::string& program, char* const* argv, char* const* envp) const {
    if (error_ != 0) return error_;
    return ::posix_spawn(&pid, program.c_str(), &actions_, &attributes_, argv, envp);
  }

 private:
  void map(int source, int target) {
    if (source < 0 && target > STDERR_FILENO) {
      ::posix_spawn_file_actions_addclose(&actions_, target);
    } else if (source < 0) {
      ::posix_spawn_file_actions_addopen(&actions_, target, "/dev/null", O_RDWR, 0);
    } else {
      // A source among the targets could be overwritten before its turn, so use a higher copy.
      if (source < kMappedDescriptors) {
        source = copies_.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, kMappedDescriptors)).get();
      }
      const int error =
          source < 0 ? errno : ::posix_spawn_file_actions_adddup2(&actions_, source, target);
      if (error != 0) error_ = error;
    }
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<Fd> copies_;
  int error_ = 0;
};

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
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

Result<Child> Child::spawn(const Launch& launch) {
  ensure(!launch.argv.empty(), "a launch names a program");
  const std::string& name = launch.argv.front();
  auto program = name.find('/') == std::string::npos ? find_program(name) : name;
  if (!program) return Failure{FailureCode::not_found, "cannot run " + name + ": not on PATH"};
  if (!launch.folder.empty() && !program->starts_with('/')) {
    program = absolute_path(".") + "/" + *program;
  }

  const std::vector<char*> argv = pointers_to(launch.argv);
  const auto envp = launch.environment ? pointers_to(*launch.environment) : std::vector<char*>();
  pid_t pid = -1;
  const int error =
      SpawnPlan(launch).start(pid, *program, argv.data(), envp.empty() ? environ : envp.data());
  if (error != 0) {
    errno = error;
    return system_failure("cannot run " + name + (launch.folder.empty() ? "" : " in ") +
                          launch.folder);
  }

  // The pid is still ours, since nothing has reaped it. glibc 2.36's wrapper does not link in C++.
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
  int outcome = 0;
  do {
    outcome = ::waitid(P_PIDFD, static_cast<id_t>(pidfd_.get()), &info, WEXITED);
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
