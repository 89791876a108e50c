/// Reads the input as the address of a broker or of Redis, and as the parts of an HTTP request that
/// the gateway parses itself.
#include "broker/redis/address.hpp"

#include <tuple>

#include "gateway/http/access.hpp"
#include "io/net/percent_encoding.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tunemq {
namespace {

void read_as_address(std::string_view text) {
  if (const auto addresses = io::split_addresses(text)) {
    for (const std::string& address : *addresses)
      ensure(io::parse_address(address)->text() == address, "an address reads back the same");
  }
  if (const auto redis = broker::parse_redis_address(text)) {
    ensure(!redis->servers.empty(), "a Redis address names a server");
    std::ignore = redis->text();
  }
  ensure(io::percent_decode(io::percent_encode(text)) == text, "escaped text reads back the same");
}

void read_as_request(const std::string& text) {
  const gateway::Access access{.token = "secret", .cookie = "token"};
  gateway::Request request{.method = "GET",
                           .target = text,
                           .headers = {{"host", text}, {"cookie", text}, {"authorization", text}}};
  std::ignore = gateway::parse_target(request);
  std::ignore = access.intercept(request);
  const bool has_token =
      text.find("secret") != std::string::npos || text.find('%') != std::string::npos;
  ensure(has_token || !access.is_authorised(request), "only the token lets a request in");
}

}  // namespace
}  // namespace tunemq

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = tunemq::as_text(data, size);
  tunemq::read_as_address(text);
  tunemq::read_as_request(std::string(text));
  return 0;
}
