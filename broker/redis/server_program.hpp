/// Finds the programs that can serve a state folder's private store. Valkey is a fork of Redis, and
/// tunemq treats the two alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunemq::broker {

/// What to tell a user who has no server, or none that is new enough.
inline constexpr std::string_view kRedisInstallAdvice =
    "install valkey-server, or redis-server 7 or later, as with: sudo apt install redis-server";

/// The paths of the servers that are installed, best first: the one that comes with tunemq in
/// `../libexec/tunemq`, then `valkey-server` on PATH, then `redis-server` on PATH.
[[nodiscard]] std::vector<std::string> find_redis_servers();

}  // namespace tunemq::broker
