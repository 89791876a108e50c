#include "agent/launch/rendezvous.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "io/files/fd.hpp"
#include "io/net/address.hpp"

namespace tunemq::agent {
namespace {

struct Endpoint {
  std::string host = "127.0.0.1";
  std::string port = "0";
};

Endpoint local_end(const io::Fd& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket.get(), address, &size) != 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {host.data(), port.data()};
}

/// Connecting a datagram socket sends nothing, and makes the kernel choose the route.
std::string address_towards(const std::string& broker) {
  const auto parsed = io::parse_address(broker);
  if (!parsed || parsed->is_unix()) return Endpoint{}.host;
  const bool ipv6 = parsed->host.find(':') != std::string::npos;
  const addrinfo hints{.ai_family = ipv6 ? AF_INET6 : AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(parsed->host.c_str(), std::to_string(parsed->port).c_str(), &hints, &found) !=
      0) {
    return Endpoint{}.host;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};
  const io::Fd socket{::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (::connect(socket.get(), found->ai_addr, found->ai_addrlen) != 0) return Endpoint{}.host;
  return local_end(socket).host;
}

std::int64_t free_port() {
  const io::Fd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in any{.sin_family = AF_INET};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) != 0) return 0;
  return std::stoi(local_end(socket).port);
}

}  // namespace

Rendezvous choose_rendezvous(const std::optional<std::string>& advertised,
                             const std::string& broker) {
  return {advertised ? *advertised : address_towards(broker), free_port()};
}

}  // namespace tunemq::agent
