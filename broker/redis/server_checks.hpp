/// Asks a Redis server whether it can keep what the broker gives it.
#pragma once

#include <string>
#include <vector>

#include "broker/redis/connection.hpp"
#include "schemas/messages/fleet_records.hpp"

namespace tunemq::broker {

/// Says which of the server's settings could lose what it has acknowledged.
[[nodiscard]] std::vector<std::string> check_settings(const RedisAddress& address);

/// Watches how close a server is to its `maxmemory`.
class MemoryCheck {
 public:
  explicit MemoryCheck(const RedisAddress& address) : redis_(address) {}

  /// A server that is away counts as healthy here, since the commits name that.
  [[nodiscard]] Health run();

 private:
  Health probe();

  RedisConnection redis_;
  bool info_denied_ = false;
};

}  // namespace tunemq::broker
