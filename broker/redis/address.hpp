#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/net/address.hpp"

namespace tunemq::broker {

struct RedisAddress {
  std::vector<io::Address> servers;   ///< One server, or the sentinels.
  std::optional<std::string> master;  ///< Its name with the sentinels.
  std::string user;
  std::string password;
  std::int64_t database = 0;

  /// For messages: it leaves the password out.
  [[nodiscard]] std::string text() const;
};

/// Reads one of these, where the user and the password may be percent-encoded:
///
///     redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
///     redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT],HOST[:PORT]/MASTER[/DATABASE]
///     unix://[[USER]:PASSWORD@]/PATH
Result<RedisAddress> parse_redis_address(std::string_view url);

}  // namespace tunemq::broker
