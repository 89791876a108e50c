/// TLS over a socket that is already connected, for `rediss://`. The hiredis of Debian 12 has no
/// TLS of its own, so RedisConnection passes hiredis's bytes through this. OpenSSL is loaded on
/// first use.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "broker/redis/address.hpp"
#include "schemas/base/result.hpp"

struct ssl_st;

namespace tunemq::broker {

/// Calls block for as long as the socket's own timeouts allow. A failure's message holds only the
/// cause, and the caller adds the server's address.
class TlsStream {
 public:
  /// Shakes hands, and checks that a trusted authority has issued the server's certificate for
  /// `host`, which is a name or an IP address. The socket stays the caller's to close.
  static Result<TlsStream> connect(int socket, const std::string& host, const TlsFiles& files);

  Result<> write(std::string_view bytes);
  /// Waits for at least one byte, and returns how many it has put into `buffer`.
  Result<std::size_t> read(std::span<char> buffer);

 private:
  using Handle = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;
  explicit TlsStream(Handle handle) : handle_(std::move(handle)) {}

  Handle handle_;
};

}  // namespace tunemq::broker
