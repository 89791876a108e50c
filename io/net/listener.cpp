/// The sockets that bind: Listener and Publisher.
#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "io/files/fd.hpp"
#include "io/net/gatekeeper.hpp"
#include "io/net/socket.hpp"
#include "io/net/zmq_support.hpp"
#include "schemas/base/limits.hpp"

namespace tunemq::io {
namespace {

constexpr int kBacklog = 1024;
/// Messages that wait here for each peer, before TCP holds the peer back.
constexpr int kReceiveQueue = 64;

/// libzmq binds IP addresses but not host names. IPv4 goes first, as it does when connecting.
Result<std::string> resolve(const std::string& host) {
  if (host == "*") return std::string("0.0.0.0");
  int error = 0;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    error = ::getaddrinfo(host.c_str(), nullptr, &wanted, &found);
    if (error != 0) continue;
    std::array<char, NI_MAXHOST> text{};
    error = ::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
                          NI_NUMERICHOST);
    ::freeaddrinfo(found);
    if (error == 0) return std::string(text.data());
  }
  return invalid(fmt::format("cannot find the host {}: {}", host, ::gai_strerror(error)));
}

bool is_loopback(const std::string& ip) { return ip.starts_with("127.") || ip == "::1"; }

/// libzmq would silently unlink whatever is at the path, be it a file or a live socket.
Result<> check_path_is_free(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISSOCK(status.st_mode)) {
    return invalid(fmt::format("cannot listen on {}: a file of that name is in the way", path));
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const Fd probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (::connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  return Failure{FailureCode::conflict,
                 fmt::format("cannot listen on {}: another process listens there", path)};
}

/// A socket that binds, and the rules of access to it.
class ServerSocket {
 public:
  /// Throws zmq::error_t.
  ServerSocket(zmq::socket_type type, const ServerAccess& access, Gatekeeper::Agents agents)
      : access_(access) {
    if (access.keys) gatekeeper_.emplace(context_, access.keys->clients, agents);
    socket_ = make_socket(context_, type);
    socket_.set(zmq::sockopt::backlog, kBacklog);
  }

  zmq::socket_t& socket() { return socket_; }
  /// There is none without keys.
  Gatekeeper* gatekeeper() { return gatekeeper_ ? &*gatekeeper_ : nullptr; }

  Result<std::string> bind(const std::string& text) {
    auto address = parse_address(text);
    if (!address) return address.failure();
    try {
      const Result<> bound = address->is_unix() ? bind_unix(*address) : bind_tcp(*address);
      if (!bound) return bound.failure();
      return address->text();
    } catch (const zmq::error_t& error) {
      const bool taken = error.num() == EADDRINUSE;
      const bool foreign = error.num() == EADDRNOTAVAIL;
      return Failure{taken ? FailureCode::conflict : FailureCode::invalid,
                     fmt::format("cannot listen on {}: {}", address->text(),
                                 foreign ? "this machine has no such address" : error.what())};
    }
  }

 private:
  // Each bind takes a copy of the socket's options, so they may differ from one to the next.

  Result<> bind_unix(const Address& address) {
    if (auto is_free = check_path_is_free(address.path); !is_free) return is_free;
    if (access_.keys) socket_.set(zmq::sockopt::curve_server, false);
    socket_.bind(address.text());
    return {};
  }

  /// Fills in the port.
  Result<> bind_tcp(Address& address) {
    const auto ip = resolve(address.host);
    if (!ip) return ip.failure();
    if (access_.keys) {
      socket_.set(zmq::sockopt::curve_secretkey, access_.keys->own.secret_key);
      socket_.set(zmq::sockopt::curve_server, true);
    } else if (!access_.insecure && !is_loopback(*ip)) {
      return invalid("refusing to listen on " + address.text() +
                     " without keys: whoever reaches a broker can run code on its agents. Make "
                     "keys with `tunemq keygen DIR` and pass --keys DIR, or pass --insecure on a "
                     "network that you trust");
    }
    socket_.set(zmq::sockopt::ipv6, ip->find(':') != std::string::npos);
    socket_.bind(Address{.host = *ip, .port = address.port}.text());
    address.port = parse_address(socket_.get(zmq::sockopt::last_endpoint))->port;
    if (gatekeeper_) gatekeeper_->guard_port(address.port);
    return {};
  }

  ServerAccess access_;
  /// Each socket has a context of its own, so that blobs and verdicts have separate I/O threads.
  /// Also, only the end of a context waits for its sockets to close and their addresses to be free.
  zmq::context_t context_;
  std::optional<Gatekeeper> gatekeeper_;
  zmq::socket_t socket_;
};

Failure cannot_open(const zmq::error_t& error) {
  return {FailureCode::system, std::string("cannot open a socket: ") + error.what()};
}

}  // namespace

struct Listener::State {
  explicit State(const ServerAccess& access)
      : server(zmq::socket_type::router, access, Gatekeeper::Agents::admitted) {}
  ServerSocket server;
};

Result<Listener> Listener::open(const ServerAccess& access) {
  try {
    auto state = std::make_unique<State>(access);
    zmq::socket_t& socket = state->server.socket();
    socket.set(zmq::sockopt::router_mandatory, true);
    // Otherwise a peer could take over the connection of another key by naming its routing id.
    socket.set(zmq::sockopt::router_handover, !access.keys);
    socket.set(zmq::sockopt::rcvhwm, kReceiveQueue);
    return Listener{std::move(state)};
  } catch (const zmq::error_t& error) {
    return cannot_open(error);
  }
}

Listener::Listener(std::unique_ptr<State> state) : state_(std::move(state)) {}
Listener::Listener(Listener&& other) noexcept = default;
Listener& Listener::operator=(Listener&& other) noexcept = default;
Listener::~Listener() = default;

Result<std::string> Listener::bind(const std::string& address) {
  return state_->server.bind(address);
}

std::optional<Listener::Message> Listener::receive() {
  zmq::socket_t& socket = state_->server.socket();
  Gatekeeper* gatekeeper = state_->server.gatekeeper();
  while (const auto peer = receive_part(socket)) {
    auto frame = receive_part(socket);
    if (!frame) break;
    skip_rest(socket, *frame);
    if (gatekeeper == nullptr) return Message{peer->to_string(), frame->to_string()};
    if (auto sender = gatekeeper->identify(*frame)) {
      return Message{sender->pass + peer->to_string(), frame->to_string(),
                     std::move(sender->caller)};
    }
  }
  return std::nullopt;
}

bool Listener::send(const std::string& peer, std::string_view frame) {
  std::string_view routing_id = peer;
  if (Gatekeeper* gatekeeper = state_->server.gatekeeper()) {
    if (!gatekeeper->is_valid(routing_id.substr(0, Gatekeeper::kPassBytes))) return false;
    routing_id.remove_prefix(Gatekeeper::kPassBytes);
  }
  zmq::socket_t& socket = state_->server.socket();
  // A peer that received a larger frame would drop the connection for good.
  return frame.size() <= limits::kMessageBytes && send_part(socket, routing_id, true) &&
         send_part(socket, frame);
}

Pollable Listener::pollable() const { return {.socket = state_->server.socket().handle()}; }

struct Publisher::State {
  explicit State(const ServerAccess& access)
      : server(zmq::socket_type::xpub, access, Gatekeeper::Agents::refused) {
    // Subscriptions are the only messages by which the gatekeeper learns whose a connection is.
    server.socket().set(zmq::sockopt::xpub_verbose, true);
  }
  ServerSocket server;
  std::string address;
};

Result<Publisher> Publisher::open(const std::string& address, const ServerAccess& access) {
  try {
    auto state = std::make_unique<State>(access);
    const auto bound = state->server.bind(address);
    if (!bound) return bound.failure();
    state->address = *bound;
    return Publisher{std::move(state)};
  } catch (const zmq::error_t& error) {
    return cannot_open(error);
  }
}

Publisher::Publisher(std::unique_ptr<State> state) : state_(std::move(state)) {}
Publisher::Publisher(Publisher&& other) noexcept = default;
Publisher& Publisher::operator=(Publisher&& other) noexcept = default;
Publisher::~Publisher() = default;

const std::string& Publisher::address() const { return state_->address; }

void Publisher::publish(std::string_view topic, std::string_view frame) {
  zmq::socket_t& socket = state_->server.socket();
  // Sending looks for new subscribers only now and then; asking for events always does.
  wait_for(socket, ZMQ_POLLOUT, Seconds{0});
  Gatekeeper* gatekeeper = state_->server.gatekeeper();
  while (auto subscription = receive_part(socket)) {
    if (gatekeeper != nullptr) static_cast<void>(gatekeeper->identify(*subscription));
  }
  if (send_part(socket, topic, true)) send_part(socket, frame);
}

}  // namespace tunemq::io
