#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "broker/redis/address.hpp"
#include "schemas/base/result.hpp"
#include "schemas/base/value.hpp"

struct redisContext;

namespace tunemq::broker {

/// A blocking connection that is made when it is needed, and anew after any fault: hiredis cannot
/// go on after a timeout. With sentinels, each new connection asks them for the master.
class RedisConnection {
 public:
  explicit RedisConnection(RedisAddress address);

  /// Strings, integers, arrays and nil come back as a Value. A refused login or permission is
  /// `denied`; any other error is `unreachable`, with Redis's own words.
  Result<Value> call(std::initializer_list<std::string_view> words);

  [[nodiscard]] const RedisAddress& address() const { return address_; }

 private:
  struct Closer {
    void operator()(redisContext* context) const;
  };
  using Context = std::unique_ptr<redisContext, Closer>;

  Result<Context> connect(const io::Address& server) const;
  Result<Context> log_in(const io::Address& server) const;
  Result<io::Address> find_server() const;
  Result<Value> send(redisContext& context, std::initializer_list<std::string_view> words) const;
  [[nodiscard]] Failure failure(std::string_view cause) const;

  RedisAddress address_;
  Context context_;
};

}  // namespace tunemq::broker
