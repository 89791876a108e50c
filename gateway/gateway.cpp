#include "gateway/gateway.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "gateway/api/routes.hpp"
#include "gateway/http/access.hpp"
#include "gateway/http/server.hpp"
#include "io/files/hash.hpp"

namespace tunemq::gateway {
namespace {

ListeningSocket listen(const std::optional<io::Address>& address) {
  if (address) return value_or_throw(ListeningSocket::open(*address));
  auto usual = ListeningSocket::open({.host = "127.0.0.1", .port = kDefaultPort});
  return value_or_throw(usual ? std::move(usual) : ListeningSocket::open({.host = "127.0.0.1"}));
}

std::string own_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size()) == 0 ? name.data() : "localhost";
}

Response with_security_headers(Response response) {
  response.headers.insert({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'"},
      {"Cache-Control", "no-store"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
  });
  return response;
}

}  // namespace

struct Gateway::Implementation {
  Implementation(const Client& client, Access rules, io::Fd listening)
      : access(std::move(rules)),
        routes(client),
        server(std::move(listening), [this](const Request& request) {
          auto intercepted = access.intercept(request);
          if (intercepted) return with_security_headers(*std::move(intercepted));
          return with_security_headers(routes.answer(request, access.is_authorised(request)));
        }) {}

  Access access;
  Routes routes;
  Server server;
};

Gateway::Gateway(const Client& client, GatewayOptions options) {
  ListeningSocket socket = listen(options.listen);
  const std::string port = std::to_string(socket.address.port);
  options.hosts.push_back(socket.everywhere ? own_name() : socket.address.host);
  const std::string host = socket.everywhere ? options.hosts.front() : options.hosts.back();
  url_ = fmt::format("http://{}:{}",
                     host.find(':') == std::string::npos ? host : fmt::format("[{}]", host), port);
  url_ += '/';
  if (!options.token && !socket.loopback) {
    options.token = io::random_id() + io::random_id();
    url_ += "?token=" + *options.token;
  }
  Access access{std::move(options.hosts), std::move(options.token), "tunemq_" + port};
  implementation_ =
      std::make_unique<Implementation>(client, std::move(access), std::move(socket.fd));
}

Gateway::~Gateway() = default;

}  // namespace tunemq::gateway
