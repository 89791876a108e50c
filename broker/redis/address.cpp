#include "broker/redis/address.hpp"

#include <charconv>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::string_view kRedisPort = ":6379";
constexpr std::string_view kSentinelPort = ":26379";

/// Takes what comes before the first `separator`, or all, off the front of `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escaped =
        text.size() >= 3 && text.front() == '%' &&
        std::from_chars(&text[1], text.data() + 3, byte, 16).ptr == text.data() + 3;
    plain += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return plain;
}

Failure malformed(const std::string& cause) {
  return invalid("the Redis address " + cause + "; write redis://[USER:PASSWORD@]HOST:PORT");
}

}  // namespace

std::string RedisAddress::text() const {
  std::vector<std::string> places;
  places.reserve(servers.size());
  for (const io::Address& server : servers) {
    places.push_back(server.is_unix() ? server.path
                                      : server.host + ":" + std::to_string(server.port));
  }
  return join(places, ",") + (master ? "/" + *master : "");
}

Result<RedisAddress> parse_redis_address(std::string_view url) {
  std::string_view scheme = "redis";
  if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
    scheme = url.substr(0, end);
    url.remove_prefix(end + 3);
  }
  if (scheme == "rediss") return malformed("asks for TLS, which needs a tunnel such as stunnel");
  const bool sentinel = scheme == "redis+sentinel";
  if (scheme != "redis" && scheme != "unix" && !sentinel) return malformed("has an unknown scheme");

  RedisAddress address;
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos && url.front() != '/') {
    std::string_view login = url.substr(0, at);
    if (login.find(':') != std::string_view::npos) {
      address.user = percent_decoded(take_until(login, ':'));
    }
    address.password = percent_decoded(login);
    url.remove_prefix(at + 1);
  }
  if (url.empty()) return malformed("names no server");
  if (scheme == "unix") {
    address.servers.push_back({.path = std::string(url)});
    return address;
  }

  for (std::string_view hosts = take_until(url, '/'); !hosts.empty();) {
    std::string host{take_until(hosts, ',')};
    if (host.ends_with(']') || host.find(':') == std::string::npos) {
      host += sentinel ? kSentinelPort : kRedisPort;
    }
    const auto server = io::parse_address(host);
    if (!server || server->port == 0) return malformed("has no valid host and port");
    address.servers.push_back(*server);
  }
  if (address.servers.empty()) return malformed("names no server");
  if (sentinel) address.master = take_until(url, '/');
  if (sentinel && address.master->empty()) return invalid("the sentinels' address needs /MASTER");
  if (!sentinel && address.servers.size() > 1) return malformed("names several servers");
  const std::optional<std::int64_t> database = url.empty() ? 0 : parse_integer(url);
  if (!database || *database < 0) return malformed("ends in something that is no database number");
  address.database = *database;
  return address;
}

}  // namespace tunemq::broker
