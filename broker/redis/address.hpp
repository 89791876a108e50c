/// The address of a Redis or Valkey server, as `--redis` and TUNEMQ_REDIS give it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/net/address.hpp"

namespace tunemq::broker {

/// The PEM files of a TLS connection. Each is empty unless the address names it.
struct TlsFiles {
  std::string ca_file;           ///< The authorities to trust, in place of the system's.
  std::string certificate_file;  ///< Our own certificate, for a server that asks for one.
  std::string key_file;          ///< Its private key, unless that is in the same file.
};

struct RedisAddress {
  std::vector<io::Address> servers;   ///< One server, or the sentinels.
  std::optional<std::string> master;  ///< The name under which the sentinels know the server.
  std::string user;
  std::string password;
  std::int64_t database = 0;
  std::optional<TlsFiles> tls;  ///< If this is set, the server and the sentinels speak TLS.

  /// Names the server in messages. It leaves the password out.
  [[nodiscard]] std::string text() const;
};

/// Reads one of these, where the user and the password may be percent-encoded:
///
///     redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
///     redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT],HOST[:PORT]/MASTER[/DATABASE]
///     unix://[[USER]:PASSWORD@]/PATH
///
/// `rediss://` and `rediss+sentinel://` use TLS. They may end in a query that names the TlsFiles,
/// with the names that redis-py uses: `?ssl_ca_certs=FILE&ssl_certfile=FILE&ssl_keyfile=FILE`.
Result<RedisAddress> parse_redis_address(std::string_view url);

}  // namespace tunemq::broker
