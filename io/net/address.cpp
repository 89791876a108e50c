#include "io/net/address.hpp"

#include <fmt/format.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>

#include "schemas/base/text.hpp"

namespace tunemq::io {
namespace {

constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
constexpr int kHighestPort = 65'535;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool is_host(std::string_view host, bool bracketed) {
  return !host.empty() && std::ranges::all_of(host, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_' ||
           (bracketed && (letter == ':' || letter == '%'));
  });
}

/// A failure holds only what is wrong; the caller adds the address.
Result<Address> parse_host_and_port(std::string_view text) {
  if (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) return invalid("has no port");

  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty()) return invalid("has no host");
  if (!bracketed && host.find(':') != std::string_view::npos) {
    return invalid("needs brackets around its IPv6 address, as in [::1]:7700");
  }
  if (host != "*" && !is_host(host, bracketed)) return invalid("has no valid host");

  const std::string_view digits = text.substr(colon + 1);
  const auto port = digits == "*" ? 0 : parse_integer(digits);
  if (!port || *port < 0 || *port > kHighestPort) return invalid("needs a port from 1 to 65535");
  return Address{.host = std::string(host), .port = static_cast<int>(*port)};
}

Result<Address> parse_any(std::string_view text) {
  const std::size_t mark = text.find("://");
  if (mark == std::string_view::npos) return parse_host_and_port(text);

  std::string scheme{text.substr(0, mark)};
  for (char& letter : scheme) letter = static_cast<char>(std::tolower(letter));
  const std::string_view rest = text.substr(mark + 3);
  if (scheme == "tcp") return parse_host_and_port(rest);
  if (scheme != "ipc")
    return invalid(fmt::format("starts with {}://, which no broker speaks", scheme));
  if (rest.empty()) return invalid("has no path");
  if (rest.size() > kLongestPath) {
    return invalid("is longer than the " + std::to_string(kLongestPath) +
                   " bytes that Linux allows a socket's path");
  }
  return Address{.path = std::string(rest)};
}

}  // namespace

std::string Address::text() const {
  if (is_unix()) return "ipc://" + path;
  const bool ipv6 = host.find(':') != std::string::npos;
  return fmt::format("tcp://{}:{}", ipv6 ? fmt::format("[{}]", host) : host,
                     port == 0 ? "*" : std::to_string(port));
}

Result<Address> parse_address(std::string_view text) {
  text = trimmed(text);
  auto address = parse_any(text);
  if (address) return address;
  return invalid(fmt::format("the address '{}' {}; write tcp://HOST:PORT or ipc://PATH", text,
                             address.failure().message));
}

Result<std::vector<std::string>> split_addresses(std::string_view list) {
  std::vector<std::string> addresses;
  while (!list.empty()) {
    const std::size_t comma = std::min(list.find(','), list.size());
    const std::string_view item = trimmed(list.substr(0, comma));
    list.remove_prefix(std::min(comma + 1, list.size()));
    if (item.empty()) continue;

    const auto address = parse_address(item);
    if (!address) return address.failure();
    if (!address->is_unix() && (address->host == "*" || address->port == 0)) {
      return invalid("cannot connect to '" + std::string(item) +
                     "'; name the broker's own host and port, as in tcp://localhost:7700");
    }
    addresses.push_back(address->text());
  }
  if (addresses.empty()) return invalid("the broker's address is empty; write tcp://HOST:PORT");
  return addresses;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

}  // namespace tunemq::io
