#include "broker/redis/connection.hpp"

#include <fcntl.h>
#include <hiredis/hiredis.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr timeval kConnectTimeout{.tv_sec = 2};
/// Long enough for an fsync on a busy disk.
constexpr timeval kReplyTimeout{.tv_sec = 10};

Value to_tree(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER) return reply.integer;
  if (reply.type == REDIS_REPLY_NIL) return {};
  if (reply.type != REDIS_REPLY_ARRAY) return std::string_view(reply.str, reply.len);
  List items;
  items.reserve(reply.elements);
  for (std::size_t index = 0; index < reply.elements; ++index) {
    items.push_back(to_tree(*reply.element[index]));
  }
  return items;
}

}  // namespace

void RedisConnection::Closer::operator()(redisContext* context) const { redisFree(context); }

RedisConnection::RedisConnection(RedisAddress address) : address_(std::move(address)) {}

Result<Value> RedisConnection::call(std::initializer_list<std::string_view> words) {
  if (!context_) {
    const auto server = find_server();
    if (!server) return server.failure();
    auto context = log_in(*server);
    if (!context) return context.failure();
    context_ = *std::move(context);
  }
  Result<Value> reply = send(*context_, words);
  if (!reply) context_.reset();
  return reply;
}

Result<RedisConnection::Context> RedisConnection::connect(const io::Address& server) const {
  Context context{server.is_unix()
                      ? redisConnectUnixWithTimeout(server.path.c_str(), kConnectTimeout)
                      : redisConnectWithTimeout(server.host.c_str(), server.port, kConnectTimeout)};
  if (!context) return failure("out of memory");
  if (context->err != 0) return failure(context->errstr);
  ::fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  redisSetTimeout(context.get(), kReplyTimeout);
  return context;
}

Result<RedisConnection::Context> RedisConnection::log_in(const io::Address& server) const {
  auto context = connect(server);
  if (!context) return context;
  Result<Value> reply = Value();
  if (!address_.user.empty()) {
    reply = send(**context, {"AUTH", address_.user, address_.password});
  } else if (!address_.password.empty()) {
    reply = send(**context, {"AUTH", address_.password});
  }
  if (reply && address_.database != 0) {
    reply = send(**context, {"SELECT", std::to_string(address_.database)});
  }
  if (!reply) return reply.failure();
  return context;
}

Result<io::Address> RedisConnection::find_server() const {
  if (!address_.master) return address_.servers.front();
  Failure last = failure("no sentinel knows this master");
  for (const io::Address& sentinel : address_.servers) {
    const auto ask = [&](const Result<Context>& context) -> Result<Value> {
      if (!context) return context.failure();
      return send(**context, {"SENTINEL", "get-master-addr-by-name", *address_.master});
    };
    Result<Value> reply = ask(connect(sentinel));
    if (!reply && reply.failure().code == FailureCode::denied) reply = ask(log_in(sentinel));
    if (!reply) last = reply.failure();
    const List* place = reply ? reply->get_if<List>() : nullptr;
    if (place != nullptr && place->size() == 2) {
      const auto port = parse_integer(format_value(place->back())).value_or(0);
      return io::Address{format_value(place->front()), static_cast<int>(port)};
    }
  }
  return last;
}

Result<Value> RedisConnection::send(redisContext& context,
                                    std::initializer_list<std::string_view> words) const {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): sized
    sizes.push_back(word.size());
  }
  void* raw =
      redisCommandArgv(&context, static_cast<int>(words.size()), starts.data(), sizes.data());
  const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(raw),
                                                           freeReplyObject};
  if (!reply) {
    const bool timed_out = context.err == REDIS_ERR_IO && errno == EAGAIN;
    return failure(timed_out ? "it did not answer in time" : context.errstr);
  }
  if (reply->type == REDIS_REPLY_ERROR) return failure({reply->str, reply->len});
  return to_tree(*reply);
}

Failure RedisConnection::failure(std::string_view cause) const {
  const auto signs = {"NOAUTH", "WRONGPASS", "NOPERM", "ERR AUTH", "ERR The user executing"};
  const bool denied =
      std::ranges::any_of(signs, [&](auto sign) { return cause.starts_with(sign); });
  return {denied ? FailureCode::denied : FailureCode::unreachable,
          "Redis at " + address_.text() + ": " + std::string(cause) +
              (denied ? " (check the user and the password in its address)" : "")};
}

}  // namespace tunemq::broker
