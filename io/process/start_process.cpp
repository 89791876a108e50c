#include "io/process/start_process.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <tuple>

#include "io/linux_abi.hpp"

namespace tunemq::io {
namespace {

constexpr int kMappedDescriptors = std::tuple_size_v<decltype(Launch::descriptors)>;
constexpr std::size_t kChildStackBytes = std::size_t{64} << 10U;
constexpr int kExitCannotRun = 127;

/// All that the child needs, prepared by the parent.
struct ChildSetup {
  const Launch* launch;
  const char* program;
  char* const* argv;
  char* const* environment;
  pid_t parent;
  int error = 0;  ///< The child stores its errno here if it cannot exec.
};

// The functions from here to `run_child` run in the child. It shares its memory with the parent's
// other threads, which keep running, so these make system calls only and never allocate.

/// Sets the child's descriptors 0 to 3 as `Launch::descriptors` says.
bool map_descriptors(std::array<int, kMappedDescriptors> sources) {
  // A source that is itself among 0 to 3 could be overwritten before its turn, so copy it higher.
  for (int& source : sources) {
    if (source < 0 || source >= kMappedDescriptors) continue;
    source = ::fcntl(source, F_DUPFD, kMappedDescriptors);
    if (source < 0) return false;
  }
  for (int target = 0; target < kMappedDescriptors; ++target) {
    if (sources[target] >= 0) {
      if (::dup2(sources[target], target) < 0) return false;
      continue;
    }
    ::close(target);
    // All lower descriptors are open by now, so the new one gets the number `target`.
    if (target <= STDERR_FILENO && ::open("/dev/null", O_RDWR) < 0) return false;
  }
  return true;
}

/// Closes every descriptor above 3. Before Linux 5.9, /proc has to say which ones are open.
bool close_other_descriptors() {
  if (::syscall(SYS_close_range, kMappedDescriptors, ~0U, 0) == 0) return true;
  ::close(kMappedDescriptors);  // This leaves room for the listing in a full table.
  const int listing = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (listing < 0) return false;
  alignas(dirent64) std::array<char, 4096> entries;
  long size = 0;
  while ((size = ::syscall(SYS_getdents64, listing, entries.data(), entries.size())) > 0) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      int descriptor = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), descriptor);
      if (descriptor >= kMappedDescriptors && descriptor != listing) ::close(descriptor);
      offset += entry->d_reclen;
    }
  }
  return size == 0;
}

/// Removes the parent's handlers first, since they must never run in the child.
void reset_signals() {
  struct sigaction default_action{};
  default_action.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) ::sigaction(number, &default_action, nullptr);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool prepare_child(const ChildSetup& setup) {
  const Launch& launch = *setup.launch;
  if (launch.own_session && ::setsid() < 0) return false;
  // The parent may have died just before the request, in which case no signal would come.
  if (launch.dies_with_parent &&
      (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != setup.parent)) {
    return false;
  }
  if (!map_descriptors(launch.descriptors) || !close_other_descriptors()) return false;
  return launch.folder.empty() || ::chdir(launch.folder.c_str()) == 0;
}

int run_child(void* argument) {
  auto& setup = *static_cast<ChildSetup*>(argument);
  if (prepare_child(setup)) {
    reset_signals();
    ::execve(setup.program, setup.argv, setup.environment);
  }
  setup.error = errno;
  return kExitCannotRun;
}

}  // namespace

int start_process(const std::string& program, const Launch& launch) {
  const std::vector<char*> argv = pointers_to(launch.argv);
  const auto variables =
      launch.environment ? pointers_to(*launch.environment) : std::vector<char*>();
  ChildSetup setup{.launch = &launch,
                   .program = program.c_str(),
                   .argv = argv.data(),
                   .environment = launch.environment ? variables.data() : environ,
                   .parent = ::getpid()};

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  // CLONE_VFORK suspends this thread until the child has called exec or has ended.
  alignas(std::max_align_t) std::array<char, kChildStackBytes> stack;
  const int pid = ::clone(run_child, stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, &setup);
  const int error = pid < 0 ? errno : setup.error;
  if (pid > 0 && error != 0) ::waitpid(pid, nullptr, 0);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

  errno = error;
  return error == 0 ? pid : -1;
}

}  // namespace tunemq::io
