/// The broker's process: its sockets, its store, and the loop that drives a Leader.
#pragma once

#include <optional>
#include <string>

#include "broker/core/state.hpp"
#include "broker/redis/address.hpp"
#include "io/net/address.hpp"
#include "io/net/keys.hpp"

namespace tunemq::broker {

struct ServerOptions {
  std::string folder;
  std::optional<io::Address> listen;  ///< Besides the Unix socket in `folder`.
  int blob_port = 0;                  ///< 0 takes any that is free.
  std::optional<std::string> publish;
  std::optional<RedisAddress> redis;  ///< Absent: a private one.
  std::optional<std::string> blobs;   ///< Absent: in `folder`.
  io::ServerAccess access;
  Settings settings;
  /// It closes stdout once it is ready, and exits when no client holds `folder` any more.
  bool on_demand = false;
};

/// Runs a broker, leading or standing by, until it is signalled. It fails only if it cannot start,
/// or if the store is of a newer format: a store that goes away is waited for.
Result<> serve(const ServerOptions& options);

}  // namespace tunemq::broker
