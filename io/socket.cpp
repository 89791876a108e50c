#include "io/socket.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/zmq_support.hpp"
#include "schemas/limits.hpp"

namespace tunemq::io {
namespace {

/// Long enough for a goodbye to leave, and short enough that no exit seems to hang.
constexpr int kLingerMilliseconds = 250;
/// CURVE adds 33 bytes to a frame.
constexpr std::int64_t kFrameOverhead = 64;
constexpr int kKeepaliveSeconds = 30;

long to_milliseconds(Seconds timeout) {
  constexpr double kDay = 86'400;
  return static_cast<long>(std::ceil(std::clamp(timeout.count(), 0.0, kDay) * 1000));
}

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

void poll(std::span<Pollable> items, Seconds timeout) {
  std::vector<zmq_pollitem_t> polled;
  polled.reserve(items.size());
  for (const Pollable& item : items) {
    polled.push_back({.socket = item.socket, .fd = item.fd, .events = ZMQ_POLLIN});
  }
  const bool any =
      ::zmq_poll(polled.data(), static_cast<int>(polled.size()), to_milliseconds(timeout)) > 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    items[index].readable = any && polled[index].revents != 0;
  }
}

}  // namespace tunemq::io
