#include "agent/supervisor/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "agent/supervisor/strict_sandbox.hpp"
#include "io/files/fd.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"

namespace tunemq::supervisor {
namespace {

/// `execvp` copies the words of a script's command onto the stack. Untouched pages cost nothing.
constexpr std::size_t kChildStackBytes = std::size_t{8} << 20U;

/// Every descriptor of the supervisor closes on exec, so these are the only ones left.
Result<> redirect_descriptors(const Descriptors& descriptors) {
  const std::array sources{descriptors.output, descriptors.errors, descriptors.reports,
                           descriptors.server};
  int target = STDOUT_FILENO;
  for (const int source : sources) {
    ensure(source < 0 || source > static_cast<int>(sources.size()), "low descriptors are taken");
    if (source >= 0 && ::dup2(source, target) < 0) return io::system_failure("cannot redirect");
    ++target;
  }
  return {};
}

/// A core may have left the container's set since it was reserved; the trial then runs on the rest.
void pin_to_cores(const std::vector<std::int64_t>& cores) {
  if (cores.empty()) return;
  const auto highest = static_cast<std::size_t>(std::ranges::max(cores));
  std::vector<cpu_set_t> mask((highest / CPU_SETSIZE) + 1);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  for (const std::int64_t core : cores) CPU_SET_S(core, size, mask.data());
  ::sched_setaffinity(0, size, mask.data());
}

Result<> become_user(const User& user) {
  const std::vector<gid_t> groups{user.groups.begin(), user.groups.end()};
  const auto uid = static_cast<uid_t>(user.uid);
  const auto gid = static_cast<gid_t>(user.gid);
  // Opening /dev/stdout or /dev/stderr opens the pipe anew, which only its owner may do.
  if (::fchown(STDOUT_FILENO, uid, gid) != 0 || ::fchown(STDERR_FILENO, uid, gid) != 0 ||
      ::setgroups(groups.size(), groups.data()) != 0 || ::setgid(gid) != 0 || ::setuid(uid) != 0) {
    return io::system_failure("cannot become user " + std::to_string(user.uid));
  }
  return {};
}

std::vector<char*> environment_of(const ProcessCommand& command, const LaunchRequest& launch) {
  std::vector<char*> entries;
  const char* const end = launch.environment.data() + launch.environment.size();
  for (const char* entry = launch.environment.data(); entry < end;
       entry += std::strlen(entry) + 1) {
    const std::string_view name{entry, std::strcspn(entry, "=") + 1};
    const auto overrides = [name](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(command.variables, overrides))
      entries.push_back(const_cast<char*>(entry));
  }
  std::ranges::copy(io::pointers_to(command.variables), std::back_inserter(entries));
  return entries;
}

/// Why exec failed, with the usual ways out.
Failure explain_exec(const std::string& program) {
  const int error = errno;
  Failure failure = io::system_failure("cannot run " + program);
  const bool is_path = program.find('/') != std::string::npos;
  const bool present = io::exists(program);
  if (error == ENOENT && is_path && present) {
    failure.message = "cannot run " + program +
                      ": the interpreter that it names is missing; check its #! line, and that "
                      "its lines do not end in CRLF";
  } else if (error == ENOENT && !is_path) {
    failure.message = "cannot run " + program + ": no such program on PATH";
    if (present) failure.message += "; for the file in the working folder, write ./" + program;
  } else if (error == EACCES && present) {
    failure.message += "; make it executable (chmod +x), or name its interpreter";
  }
  return failure;
}

/// Runs in the child, and returns only on failure.
Failure execute(const ProcessCommand& command, const LaunchRequest& launch,
                const Descriptors& descriptors, char** argv, char** environment) {
  const int supervisor = ::getppid();
  if (!descriptors.foreground) ::setpgid(0, 0);
  if (launch.sandbox && launch.sandbox->cgroup) {
    Result<> joined = io::write_control(*launch.sandbox->cgroup + "/cgroup.procs", "0");
    if (!joined) return joined.failure();
  }
  pin_to_cores(launch.cores);
  if (auto arranged = redirect_descriptors(descriptors); !arranged) return arranged.failure();
  if (launch.user) {
    if (auto changed = become_user(*launch.user); !changed) return changed.failure();
  }
  if (::chdir(command.folder.c_str()) != 0) {
    return io::system_failure("cannot enter the working folder " + command.folder);
  }
  if (launch.sandbox) {
    if (auto confined = enter_sandbox(*launch.sandbox); !confined) return confined.failure();
  }
  // Many systems let only a process's ancestors read its native stacks. This extends the right to
  // eu-stack, which the supervisor starts.
  if (!launch.sandbox) ::prctl(PR_SET_PTRACER, supervisor);
  // This must follow the change of user, which would clear it.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) return invalid("the supervisor is gone");

  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  environ = environment;  // So that the search follows the trial's PATH.
  ::execvp(argv[0], argv);
  return explain_exec(argv[0]);
}

}  // namespace

Result<int> spawn(const ProcessCommand& command, const LaunchRequest& launch,
                  const Descriptors& descriptors) {
  if (command.argv.empty()) return invalid("the command has no words left");
  std::vector<std::string> words;
  if (launch.sandbox && launch.sandbox->bubblewrap) words = bubblewrap_words(*launch.sandbox);
  words.insert(words.end(), command.argv.begin(), command.argv.end());
  std::vector<char*> argv = io::pointers_to(words);
  std::vector<char*> environment = environment_of(command, launch);

  // As in posix_spawn, the child borrows our memory until it execs, which saves copying it. We
  // have one thread and it waits, so the child may allocate.
  std::optional<Failure> failure;
  auto child = [&] {
    failure = execute(command, launch, descriptors, argv.data(), environment.data());
  };
  const auto enter = [](void* call) -> int {
    (*static_cast<decltype(child)*>(call))();
    ::_exit(127);
  };
  alignas(std::max_align_t) static std::array<char, kChildStackBytes> stack;
  char** const own_environment = environ;
  const int pid = ::clone(enter, stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  environ = own_environment;
  if (pid < 0) return io::system_failure("cannot start a process");
  // What fails in the child would fail again: the program, its folder or its sandbox.
  if (failure) return invalid(failure->message);
  return pid;
}

}  // namespace tunemq::supervisor
