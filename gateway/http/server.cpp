#include "gateway/http/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <list>
#include <memory>
#include <system_error>

namespace tunemq::gateway {
namespace {

/// Leaves room for the broker's sockets under the common limit of 1024 descriptors.
constexpr std::size_t kMaxConnections = 768;
constexpr std::string_view kTooManyConnections =
    "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 5\r\n\r\n"
    "too many connections are open\n";
constexpr std::chrono::milliseconds kPauseAfterFailure{50};

void enable(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

/// Reads back the port and the kind of address.
void read_bound_address(ListeningSocket& socket) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  ::getsockname(socket.fd.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  if (bound.ss_family == AF_INET6) {
    const auto& address = reinterpret_cast<const sockaddr_in6&>(bound);
    socket.address.port = ntohs(address.sin6_port);
    socket.loopback = IN6_IS_ADDR_LOOPBACK(&address.sin6_addr);
    socket.everywhere = IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
  } else {
    const auto& address = reinterpret_cast<const sockaddr_in&>(bound);
    socket.address.port = ntohs(address.sin_port);
    socket.loopback = ntohl(address.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    socket.everywhere = address.sin_addr.s_addr == INADDR_ANY;
  }
}

struct ConnectionThread {
  std::atomic<bool> done = false;
  std::jthread thread;
};

}  // namespace

Result<ListeningSocket> ListeningSocket::open(const io::Address& address) {
  const std::string host = address.host == "*" ? "0.0.0.0" : address.host;
  const std::string port = std::to_string(address.port);
  const std::string action = fmt::format("cannot listen on port {} of {}", port, host);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), port.c_str(), &wanted, &found)) {
    return invalid(action + ": " + ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};

  Failure failure;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    io::Fd fd{::socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    enable(fd.get(), SOL_SOCKET, SO_REUSEADDR);
    if (::bind(fd.get(), one->ai_addr, one->ai_addrlen) == 0 &&
        ::listen(fd.get(), SOMAXCONN) == 0) {
      ListeningSocket socket{std::move(fd), address};
      read_bound_address(socket);
      return socket;
    }
    const bool taken = errno == EADDRINUSE;
    failure = invalid(io::system_failure(action).message);
    if (taken) return Failure{FailureCode::conflict, failure.message + "; choose another port"};
  }
  return failure;
}

Server::Server(io::Fd listening, Handler handler)
    : listening_(std::move(listening)),
      handler_(std::move(handler)),
      acceptor_([this] { accept_connections(); }) {}

void Server::accept_connections() const {
  std::list<ConnectionThread> threads;
  while (true) {
    std::array<pollfd, 2> items{{{listening_.get(), POLLIN, 0}, {stop_.fd(), POLLIN, 0}}};
    ::poll(items.data(), items.size(), -1);
    if (items[1].revents != 0) return;
    threads.remove_if([](const ConnectionThread& connection) { return connection.done.load(); });

    io::Fd socket{::accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (!socket) {
      // If descriptors have run out, poll returns at once, and this loop would spin.
      std::this_thread::sleep_for(kPauseAfterFailure);
      continue;
    }
    if (threads.size() >= kMaxConnections) {
      ::send(socket.get(), kTooManyConnections.data(), kTooManyConnections.size(), MSG_NOSIGNAL);
      continue;
    }
    enable(socket.get(), IPPROTO_TCP, TCP_NODELAY);
    ConnectionThread& connection = threads.emplace_back();
    try {
      connection.thread = std::jthread([this, &connection, socket = std::move(socket)] {
        serve_connection(socket.get(), stop_.fd(), handler_);
        connection.done = true;
      });
    } catch (const std::system_error&) {
      threads.pop_back();  // No thread could be started, so the connection is closed.
    }
  }
}

}  // namespace tunemq::gateway
