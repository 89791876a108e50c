/// A client for Redis or Valkey: finds the server, logs in, and sends one command at a time.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "broker/redis/address.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::broker {

/// A blocking connection. It is opened when it is first needed, and again after any failure, since
/// hiredis cannot go on after a timeout. With sentinels, each opening asks them for the master.
class RedisConnection {
 public:
  explicit RedisConnection(RedisAddress address);
  RedisConnection(RedisConnection&& other) noexcept;
  RedisConnection& operator=(RedisConnection&& other) noexcept;
  ~RedisConnection();

  /// Strings, integers, arrays and nil come back as a Value. A refused login or permission is
  /// `denied`. Any other failure is `unreachable`, and quotes the server or names the cause.
  Result<Value> call(std::initializer_list<std::string_view> words);

  [[nodiscard]] const RedisAddress& address() const { return address_; }

 private:
  class Socket;

  /// The server that the address names, or the master that its sentinels name.
  [[nodiscard]] Result<io::Address> find_server() const;
  [[nodiscard]] Result<Socket> log_in(const io::Address& server) const;
  /// Opens the connection if need be. A failure lacks the server's address, which `call` adds.
  Result<Value> send(std::initializer_list<std::string_view> words);

  RedisAddress address_;
  std::unique_ptr<Socket> socket_;
};

}  // namespace tunemq::broker
