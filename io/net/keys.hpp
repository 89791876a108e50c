/// CURVE keys, in Z85 text, and the files that hold them. Each file is one JSON object.
///
///     DIR/broker.key          public_key, secret_key                stays with the brokers
///     DIR/clients/NAME.pub    public_key, role                      admits that client
///     DIR/NAME.key            public_key, secret_key, broker_key    goes to the client
#pragma once

#include <optional>
#include <string>

#include "schemas/base/result.hpp"
#include "schemas/messages/fleet_records.hpp"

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
    std::string clients;  ///< The folder whose files admit keys. It is read again as it changes.
  };
  std::optional<Keys> keys;
  bool insecure = false;
};

/// What a file in the folder of clients says.
struct Admission {
  std::string public_key;
  Role role = Role::admin;
};
Result<Admission> read_admission(const std::string& path);

/// The files that `generate_keys` is responsible for.
struct KeyFiles {
  std::string broker;
  std::string client;
  bool new_broker = false;
  bool new_client = false;
};

/// Makes the broker's keys in `folder`, and admits a client of that name. Whichever of the two is
/// there already stays as it is, so a `role` that differs from the client's is refused.
Result<KeyFiles> generate_keys(const std::string& folder, const std::string& client,
                               std::optional<Role> role = std::nullopt);

/// Reads the key file at `path`, else the one that TUNEMQ_KEY names, else gives no keys.
Result<ClientAccess> load_client_access(const std::optional<std::string>& path);

/// Reads the folder that `tunemq keygen` wrote, if one is given.
Result<ServerAccess> load_server_access(const std::optional<std::string>& folder, bool insecure);

}  // namespace tunemq::io
