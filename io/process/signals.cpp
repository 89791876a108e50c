#include "io/process/signals.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace tunemq::io {
namespace {

struct Watched {
  int number;
  struct sigaction before;
};

// A signal handler can reach only globals.
std::array<Watched, 3> watched{{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}}};
std::atomic<int> write_end{-1};

void forward(int number) {
  const int saved = errno;
  const auto byte = static_cast<unsigned char>(number);
  // If the pipe is full, its reader has signals enough to act on.
  [[maybe_unused]] const ssize_t written = ::write(write_end, &byte, 1);
  errno = saved;
}

}  // namespace

Result<Signals> Signals::watch() {
  auto pipe = make_pipe();
  if (!pipe) return pipe.failure();
  ::fcntl(pipe->read.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(pipe->write.get(), F_SETFL, O_NONBLOCK);
  if (int unused = -1; !write_end.compare_exchange_strong(unused, pipe->write.get())) {
    return Failure{FailureCode::conflict, "this process already watches its signals"};
  }

  struct sigaction action{};
  action.sa_handler = forward;
  action.sa_flags = SA_RESTART;
  sigset_t wanted;
  ::sigemptyset(&wanted);
  for (auto& [number, before] : watched) {
    ::sigaction(number, nullptr, &before);
    if (number == SIGHUP && before.sa_handler == SIG_IGN) continue;
    ::sigaction(number, &action, nullptr);
    ::sigaddset(&wanted, number);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
  return Signals{*std::move(pipe)};
}

Signals::~Signals() {
  if (!pipe_.read) return;
  for (const auto& [number, before] : watched) ::sigaction(number, &before, nullptr);
  write_end = -1;
}

std::optional<int> Signals::take() const {
  unsigned char number = 0;
  if (::read(fd(), &number, 1) != 1) return std::nullopt;
  return number;
}

void Signals::wait() const {
  pollfd item{fd(), POLLIN, 0};
  while (!take()) ::poll(&item, 1, -1);
}

}  // namespace tunemq::io
