#include "agent/supervisor/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "schemas/codec/codec.hpp"

namespace tunemq::supervisor {
namespace {

/// A message header with room for descriptors.
struct Header {
  Header(void* bytes, std::size_t size) : vector{bytes, size} {
    message.msg_iov = &vector;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  Header(const Header&) = delete;
  Header& operator=(const Header&) = delete;

  iovec vector;
  msghdr message{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kLaunchDescriptors * sizeof(int))> control{};
};

}  // namespace

Result<std::pair<Channel, io::Fd>> Channel::open() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return io::system_failure("cannot make a socket");
  }
  // The buffer bounds one message, and so a command with its environment. The kernel caps it.
  const int buffer_size = 4 << 20;
  ::setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &buffer_size, sizeof buffer_size);
  return std::pair{Channel{io::Fd{ends[0]}}, io::Fd{ends[1]}};
}

Result<> Channel::send(std::string_view bytes, std::span<const int> descriptors) const {
  ensure(descriptors.size() <= kLaunchDescriptors, "a message has room for its descriptors");
  Header header{const_cast<char*>(bytes.data()), bytes.size()};
  if (descriptors.empty()) {
    header.message.msg_controllen = 0;
  } else {
    cmsghdr* rights = CMSG_FIRSTHDR(&header.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  while (::sendmsg(fd(), &header.message, MSG_NOSIGNAL) < 0) {
    if (errno == EMSGSIZE) return invalid("the command and its environment are too long");
    if (errno != EINTR) return io::system_failure("cannot reach the supervisor");
  }
  return {};
}

std::optional<Channel::Packet> Channel::receive() {
  // If the peer closes with our messages unread, one call fails with ECONNRESET, although the
  // peer's own last messages can still be read.
  const auto retry_after_reset = [](const auto& call) {
    const ssize_t result = call();
    return result < 0 && errno == ECONNRESET ? call() : result;
  };
  const ssize_t size = retry_after_reset(
      [this] { return ::recv(fd(), nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC); });
  if (size <= 0) {
    closed_ = size == 0 || (errno != EAGAIN && errno != EINTR);
    return std::nullopt;
  }
  Packet packet{std::string(static_cast<std::size_t>(size), '\0')};
  Header header{packet.bytes.data(), packet.bytes.size()};
  const int flags = MSG_DONTWAIT | MSG_CMSG_CLOEXEC;
  if (retry_after_reset([&] { return ::recvmsg(fd(), &header.message, flags); }) < 0)
    return std::nullopt;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header.message)) {
    for (std::size_t at = 0; at < rights->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(rights) + at, sizeof descriptor);
      packet.descriptors.emplace_back(descriptor);
    }
  }
  return packet;
}

bool Channel::congested() const {
  pollfd item{fd(), POLLOUT, 0};
  return ::poll(&item, 1, 0) <= 0;
}

std::string encode(const Request& request) { return tunemq::encode(request); }
std::string encode(const Event& event) { return tunemq::encode(event); }

Result<Request> decode_request(std::string bytes) {
  return decode<Request>(Document::parse(std::move(bytes)));
}

Result<Event> decode_event(std::string bytes) {
  return decode<Event>(Document::parse(std::move(bytes)));
}

}  // namespace tunemq::supervisor
