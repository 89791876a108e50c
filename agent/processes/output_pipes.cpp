#include "agent/processes/output_pipes.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace tunemq::agent {
namespace {

constexpr std::size_t kPipeCapacity = 65'536;

constexpr std::size_t pipe_index(Stream stream) { return static_cast<std::size_t>(stream); }

}  // namespace

Result<OutputPipes> OutputPipes::open() {
  OutputPipes pipes;
  pipes.epoll_.reset(::epoll_create1(EPOLL_CLOEXEC));
  if (!pipes.epoll_) return io::system_failure("cannot watch a trial's output");
  for (const Stream stream : {Stream::out, Stream::error}) {
    auto pipe = io::make_pipe();
    if (!pipe) return pipe.failure();
    ::fcntl(pipe->read.get(), F_SETFL, O_NONBLOCK);
    pipes.pipes_.at(pipe_index(stream)) = *std::move(pipe);
    if (!pipes.arm(stream, EPOLL_CTL_ADD)) {
      return io::system_failure("cannot watch a trial's output");
    }
  }
  return pipes;
}

int OutputPipes::write_end(Stream stream) const {
  return pipes_.at(pipe_index(stream)).write.get();
}

void OutputPipes::close_write_ends() {
  for (io::Pipe& pipe : pipes_) pipe.write.reset();
}

bool OutputPipes::arm(Stream stream, int operation) const {
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.u64 = pipe_index(stream)}};
  return ::epoll_ctl(epoll_.get(), operation, pipes_.at(pipe_index(stream)).read.get(), &event) ==
         0;
}

std::vector<OutputPiece> OutputPipes::read() {
  std::array<epoll_event, 2> events{};
  const int ready = ::epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), 0);
  std::vector<OutputPiece> pieces;
  std::array<char, kPipeCapacity> buffer;
  for (const epoll_event& event : std::span{events}.first(std::max(ready, 0))) {
    const auto stream = static_cast<Stream>(event.data.u64);
    const ssize_t size =
        ::read(pipes_.at(pipe_index(stream)).read.get(), buffer.data(), buffer.size());
    if (size == 0) continue;  // All writers have closed it, so it is not armed again.
    if (size > 0) pieces.push_back({stream, {buffer.data(), static_cast<std::size_t>(size)}});
    ensure(arm(stream, EPOLL_CTL_MOD), "a watched pipe can be armed again");
  }
  return pieces;
}

}  // namespace tunemq::agent
