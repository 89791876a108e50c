/// CURVE keys, in Z85 text, and the files that hold them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schemas/result.hpp"

namespace tunemq::io {

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

/// What a client or an agent needs. With no keys it speaks in the clear.
struct ClientAccess {
  struct Keys {
    KeyPair own;
    std::string broker;  ///< Its public key.
  };
  std::optional<Keys> keys;
};

/// What a broker needs. With no keys it binds only Unix sockets and loopback, unless `insecure`.
struct ServerAccess {
  struct Keys {
    KeyPair own;
    std::vector<std::string> clients;  ///< The public keys that it admits.
  };
  std::optional<Keys> keys;
  bool insecure = false;
};

/// Reads the key file at `path`, else the one that TUNEMQ_KEY names, else gives no keys.
Result<ClientAccess> load_client_access(const std::optional<std::string>& path);

/// Reads the folder that `tunemq keygen` wrote, if one is given.
Result<ServerAccess> load_server_access(const std::optional<std::string>& folder, bool insecure);

}  // namespace tunemq::io
