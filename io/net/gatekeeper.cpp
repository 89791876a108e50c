#include "io/net/gatekeeper.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "io/clock.hpp"
#include "io/files/fd.hpp"
#include "io/log.hpp"

namespace tunemq::io {
namespace {

constexpr Seconds kKeyRefreshInterval{1};

/// A pass is the bytes of this.
struct Pass {
  std::int64_t fd = -1;
  std::uint64_t inode = 0;
};
static_assert(sizeof(Pass) == Gatekeeper::kPassBytes);

/// It is 0 if the descriptor is closed.
std::uint64_t inode_of(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/// It is 0 for anything but a TCP socket.
int local_port_of(int fd) {
  sockaddr_in6 address{};  // An IPv4 address has its family and port in the same places.
  socklen_t size = sizeof address;
  if (::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  const bool is_ip = address.sin6_family == AF_INET || address.sin6_family == AF_INET6;
  return is_ip ? ntohs(address.sin6_port) : 0;
}

std::string key_as_text(const std::string& bytes) {
  std::array<char, 41> text{};
  if (bytes.size() != 32) return "";
  ::zmq_z85_encode(text.data(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return text.data();
}

bool context_has_ended(zmq::socket_t& socket) {
  int type = 0;
  std::size_t size = sizeof type;
  return ::zmq_getsockopt(socket.handle(), ZMQ_TYPE, &type, &size) != 0;
}

}  // namespace

Gatekeeper::Gatekeeper(zmq::context_t& context, const std::string& clients, Agents agents)
    : context_(&context), agents_(agents), socket_(context, zmq::socket_type::rep), ring_(clients) {
  socket_.set(zmq::sockopt::linger, 0);
  socket_.bind("inproc://zeromq.zap.01");
  thread_ = std::jthread([this] { serve(); });
}

void Gatekeeper::guard_port(int port) {
  const std::scoped_lock lock{mutex_};
  ports_.insert(port);
}

std::optional<Gatekeeper::Sender> Gatekeeper::identify(zmq::message_t& message) {
  const int fd = ::zmq_msg_get(message.handle(), ZMQ_SRCFD);
  const Pass pass{fd, inode_of(fd)};
  Sender sender{.pass = std::string(reinterpret_cast<const char*>(&pass), sizeof pass)};
  // This is what `answer` gave at the handshake. Only a Unix socket has none.
  const char* key = ::zmq_msg_gets(message.handle(), "User-Id");
  if (key == nullptr) return sender;

  const std::scoped_lock lock{mutex_};
  std::optional<Caller> caller = find_admitted(key);
  if (!caller) {
    hang_up(fd, pass.inode);
    return std::nullopt;
  }
  connections_[fd] = {pass.inode, key};
  sender.caller = *std::move(caller);
  return sender;
}

bool Gatekeeper::is_valid(std::string_view pass) {
  Pass fields;
  if (pass.size() != sizeof fields) return false;
  std::memcpy(&fields, pass.data(), sizeof fields);
  return fields.inode != 0 && inode_of(static_cast<int>(fields.fd)) == fields.inode;
}

void Gatekeeper::serve() {
  for (Seconds refreshed{}; !context_has_ended(socket_);) {
    if (monotonic_time() - refreshed >= kKeyRefreshInterval) {
      refreshed = monotonic_time();
      const std::scoped_lock lock{mutex_};
      refresh();
    }
    wait_for(socket_, ZMQ_POLLIN, refreshed + kKeyRefreshInterval - monotonic_time());
    std::vector<std::string> request;
    while (const auto part = receive_part(socket_)) {
      request.push_back(part->to_string());
      if (!part->more()) break;
    }
    answer(request);
  }
}

void Gatekeeper::answer(const std::vector<std::string>& request) {
  constexpr std::size_t kRequestId = 1;
  constexpr std::size_t kClientKey = 6;
  if (request.size() <= kRequestId) return;
  const std::string key = request.size() > kClientKey ? key_as_text(request[kClientKey]) : "";

  std::unique_lock lock{mutex_};
  if (!ring_.is_current(key)) refresh();  // It may have been added or revoked just now.
  const bool admitted = find_admitted(key).has_value();
  lock.unlock();

  // The version, the request's id, the status, its text, the user's id, and no further properties.
  const std::array<std::string_view, 5> reply{"1.0", request[kRequestId], admitted ? "200" : "400",
                                              "", key};
  for (const std::string_view part : reply) send_part(socket_, part, true);
  send_part(socket_, "");
}

std::optional<Caller> Gatekeeper::find_admitted(const std::string& key) const {
  std::optional<Caller> caller = ring_.find(key);
  if (caller && caller->role == Role::agent && agents_ == Agents::refused) return std::nullopt;
  return caller;
}

void Gatekeeper::refresh() {
  for (const std::string& fault : ring_.refresh()) log_warning(fault);
  std::erase_if(connections_, [this](const auto& entry) {
    const auto& [fd, connection] = entry;
    if (find_admitted(connection.key)) return false;
    hang_up(fd, connection.inode);
    return true;
  });
}

// libzmq has no call that drops one peer, but it does so once it finds the connection shut down.
// The descriptor is libzmq's and may have been closed and reused, hence the copy and the checks.
void Gatekeeper::hang_up(int fd, std::uint64_t inode) const {
  const Fd copy{::fcntl(fd, F_DUPFD_CLOEXEC, 0)};
  if (copy && inode_of(copy.get()) == inode && ports_.contains(local_port_of(copy.get()))) {
    ::shutdown(copy.get(), SHUT_RDWR);
  }
}

}  // namespace tunemq::io
