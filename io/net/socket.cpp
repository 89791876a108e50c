#include "io/net/socket.hpp"

#include <poll.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/net/zmq_support.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::io {
namespace {

/// Long enough for a goodbye to leave, and short enough that no exit seems to hang.
constexpr int kLingerMilliseconds = 250;
/// CURVE adds 33 bytes to a frame.
constexpr std::int64_t kFrameOverhead = 64;
constexpr int kKeepaliveSeconds = 30;

int to_milliseconds(Seconds timeout) {
  constexpr double kDay = 86'400;
  return static_cast<int>(std::ceil(std::clamp(timeout.count(), 0.0, kDay) * 1000));
}

int option(void* socket, int name) {
  int value = 0;
  std::size_t size = sizeof value;
  while (::zmq_getsockopt(socket, name, &value, &size) != 0 && errno == EINTR) {
  }
  return value;
}

bool has_input(void* socket) { return (option(socket, ZMQ_EVENTS) & ZMQ_POLLIN) != 0; }

}  // namespace

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket{context, type};
  socket.set(zmq::sockopt::linger, kLingerMilliseconds);
  socket.set(zmq::sockopt::maxmsgsize, std::int64_t{limits::kMessageBytes} + kFrameOverhead);
  // The kernel finds peers that vanished. libzmq's own heartbeats can abort the process.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, kKeepaliveSeconds);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, kKeepaliveSeconds);
  return socket;
}

// These use the C functions, where cppzmq would throw for a signal or a peer that has left.

bool send_part(zmq::socket_t& socket, std::string_view bytes, bool more) {
  const int flags = ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0);
  while (::zmq_send(socket.handle(), bytes.data(), bytes.size(), flags) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

std::optional<zmq::message_t> receive_part(zmq::socket_t& socket) {
  zmq::message_t part;
  while (::zmq_msg_recv(part.handle(), socket.handle(), ZMQ_DONTWAIT) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return part;
}

void skip_rest(zmq::socket_t& socket, const zmq::message_t& part) {
  for (bool more = part.more(); more;) {
    const auto next = receive_part(socket);
    more = next && next->more();
  }
}

bool wait_for(zmq::socket_t& socket, short events, Seconds timeout) {
  zmq_pollitem_t item{.socket = socket.handle(), .events = events};
  return ::zmq_poll(&item, 1, to_milliseconds(timeout)) > 0;
}

// zmq_poll would make three times the system calls, most of them between a wake-up and its work.
void poll(std::span<Pollable> items, Seconds timeout) {
  std::vector<pollfd> polled;
  polled.reserve(items.size());
  for (Pollable& item : items) {
    // A socket's descriptor only says that its state has changed since it was last asked.
    item.readable = item.socket != nullptr && has_input(item.socket);
    if (item.readable) timeout = {};
    polled.push_back({item.socket != nullptr ? option(item.socket, ZMQ_FD) : item.fd, POLLIN, 0});
  }
  if (::poll(polled.data(), polled.size(), to_milliseconds(timeout)) <= 0) return;
  for (std::size_t index = 0; index < items.size(); ++index) {
    Pollable& item = items[index];
    if (polled[index].revents != 0)
      item.readable = item.socket == nullptr || has_input(item.socket);
  }
}

}  // namespace tunemq::io
