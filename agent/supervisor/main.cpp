/// tunemq-supervisor: started by an agent, in a session of its own, with their channel as
/// descriptor 3. It is a program apart so that it forks quickly and outlives a killed agent.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>

#include "agent/supervisor/supervisor.hpp"

int main() {
  using namespace tunemq;
  constexpr int kChannel = 3;
  struct stat channel{};
  if (::fstat(kChannel, &channel) != 0 || !S_ISSOCK(channel.st_mode)) {
    std::fputs("tunemq-supervisor is a part of `tunemq agent`, which starts it.\n", stderr);
    return 2;
  }
  ::fcntl(kChannel, F_SETFD, FD_CLOEXEC);
  ensure(::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "the kernel has subreapers");
  ensure(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "the kernel can forbid new privileges");

  // A service manager signals every process at once, and the tree must be ended in order even so.
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&signals, number);
  }
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  // This takes descriptor 4. Those received for a trial are then all above 4, so that moving one of
  // them to its place never overwrites another.
  io::Fd child_signals{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};

  supervisor::Supervisor{supervisor::Channel{io::Fd{kChannel}}, std::move(child_signals)}.serve();
}
