#include "broker/redis/address.hpp"

#include <fmt/format.h>

#include "io/net/percent_encoding.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::string_view kRedisPort = ":6379";
constexpr std::string_view kSentinelPort = ":26379";

/// Removes the start of `text` up to and including the first `separator`, and returns that start
/// without the separator. If there is no separator, it takes all of the text.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

/// Decodes a user, a password or a path. People paste passwords as they are, so a `%` that starts
/// no escape stands for itself.
std::string unescape_field(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto byte = text.starts_with('%') ? io::percent_decode(text.substr(0, 3)) : std::nullopt;
    plain += byte ? byte->front() : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return plain;
}

/// The message never quotes the address, which may hold a password.
Failure malformed(std::string_view cause) {
  return invalid(
      fmt::format("the Redis address {}; write redis://[USER:PASSWORD@]HOST:PORT", cause));
}

/// Removes `USER:PASSWORD@` from the start of `url`, and stores the two in `address`.
void take_login(std::string_view& url, RedisAddress& address) {
  const std::size_t at = url.rfind('@');
  if (at == std::string_view::npos || url.front() == '/') return;
  std::string_view login = url.substr(0, at);
  if (login.find(':') != std::string_view::npos)
    address.user = unescape_field(take_until(login, ':'));
  address.password = unescape_field(login);
  url.remove_prefix(at + 1);
}

Result<TlsFiles> parse_tls_options(std::string_view query) {
  TlsFiles files;
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    const std::string_view name = take_until(value, '=');
    if (name == "ssl_ca_certs") {
      files.ca_file = unescape_field(value);
    } else if (name == "ssl_certfile") {
      files.certificate_file = unescape_field(value);
    } else if (name == "ssl_keyfile") {
      files.key_file = unescape_field(value);
    } else {
      return invalid(
          "the Redis address has an unknown option; it takes ssl_ca_certs, ssl_certfile and "
          "ssl_keyfile, and the server's certificate is always checked");
    }
    if (value.empty()) return invalid(fmt::format("the Redis address names no file in {}", name));
  }
  if (!files.key_file.empty() && files.certificate_file.empty()) {
    return invalid("the Redis address has ssl_keyfile, so it needs ssl_certfile too");
  }
  return files;
}

Result<std::vector<io::Address>> parse_servers(std::string_view list,
                                               std::string_view default_port) {
  std::vector<io::Address> servers;
  while (!list.empty()) {
    std::string host{take_until(list, ',')};
    if (host.ends_with(']') || host.find(':') == std::string::npos) host += default_port;
    const auto server = io::parse_address(host);
    if (!server || server->port == 0) return malformed("has no valid host and port");
    servers.push_back(*server);
  }
  if (servers.empty()) return malformed("names no server");
  return servers;
}

/// Reads what follows the login and precedes the query: the servers, the master and the database.
Result<> parse_location(std::string_view text, bool sentinel, RedisAddress& address) {
  auto servers = parse_servers(take_until(text, '/'), sentinel ? kSentinelPort : kRedisPort);
  if (!servers) return servers.failure();
  address.servers = *std::move(servers);
  if (sentinel) {
    const std::string_view master = take_until(text, '/');
    if (master.empty()) return invalid("the sentinels' address needs /MASTER");
    address.master = master;
  } else if (address.servers.size() > 1) {
    return malformed("names several servers");
  }
  const std::optional<std::int64_t> database = text.empty() ? 0 : parse_integer(text);
  if (!database || *database < 0) return malformed("ends in something that is no database number");
  address.database = *database;
  return {};
}

}  // namespace

std::string RedisAddress::text() const {
  std::vector<std::string> places;
  places.reserve(servers.size());
  for (const io::Address& server : servers) {
    places.push_back(server.is_unix() ? server.path
                                      : fmt::format("{}:{}", server.host, server.port));
  }
  return join(places, ",") + (master ? "/" + *master : "");
}

Result<RedisAddress> parse_redis_address(std::string_view url) {
  std::string_view scheme = "redis";
  if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
    scheme = url.substr(0, end);
    url.remove_prefix(end + 3);
  }
  const bool tls = scheme == "rediss" || scheme == "rediss+sentinel";
  const bool sentinel = scheme == "redis+sentinel" || scheme == "rediss+sentinel";
  if (scheme != "redis" && scheme != "unix" && !tls && !sentinel) {
    return malformed("has an unknown scheme");
  }

  RedisAddress address;
  take_login(url, address);
  if (url.empty()) return malformed("names no server");
  if (scheme == "unix") {
    address.servers.push_back({.path = std::string(url)});
    return address;
  }
  if (auto parsed = parse_location(take_until(url, '?'), sentinel, address); !parsed) {
    return parsed.failure();
  }
  if (tls) {
    auto files = parse_tls_options(url);
    if (!files) return files.failure();
    address.tls = *std::move(files);
  } else if (!url.empty()) {
    return invalid("the Redis address has options, which are for TLS; start it with rediss://");
  }
  return address;
}

}  // namespace tunemq::broker
