/// A client for Redis or Valkey: finds the server, logs in, and sends one command at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/redis/address.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/units.hpp"
#include "schemas/base/value.hpp"

namespace tunemq::broker {

using RedisCommand = std::vector<std::string_view>;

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
  Result<Value> call(const RedisCommand& words);

  /// The first half of `call`. The reply to an earlier command, if still unread, is dropped.
  Result<> send(const RedisCommand& words);
  /// Whether `receive` would return without waiting, also because the reply is overdue.
  [[nodiscard]] bool has_reply() const;
  /// The second half of `call`.
  Result<Value> receive();
  /// Turns readable when the reply arrives. It is -1 unless one is awaited.
  [[nodiscard]] int reply_fd() const;

  void close();

  [[nodiscard]] const RedisAddress& address() const { return address_; }

 private:
  class Socket;

  /// The server that the address names, or the master that its sentinels name.
  [[nodiscard]] Result<io::Address> find_server() const;
  [[nodiscard]] Result<Socket> log_in(const io::Address& server) const;
  Result<> open();
  /// Closes the connection, and adds the server's address to the failure.
  Failure give_up(const Failure& cause);

  RedisAddress address_;
  std::unique_ptr<Socket> socket_;
  std::optional<Seconds> reply_due_;  ///< Set between `send` and `receive`.
};

}  // namespace tunemq::broker
