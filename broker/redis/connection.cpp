#include "broker/redis/connection.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "broker/redis/tls.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr timeval kConnectTimeout{.tv_sec = 2};
/// This is long enough for an fsync on a busy disk.
constexpr timeval kReplyTimeout{.tv_sec = 10};

Value reply_to_value(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER) return reply.integer;
  if (reply.type == REDIS_REPLY_NIL) return {};
  if (reply.type != REDIS_REPLY_ARRAY) return std::string_view(reply.str, reply.len);
  List items;
  items.reserve(reply.elements);
  for (std::size_t index = 0; index < reply.elements; ++index) {
    items.push_back(reply_to_value(*reply.element[index]));
  }
  return items;
}

/// Turns an error of the server or of hiredis into a failure.
Failure redis_failure(std::string_view cause) {
  const auto refusals = {"NOAUTH", "WRONGPASS", "NOPERM", "ERR AUTH", "ERR The user executing"};
  if (std::ranges::none_of(refusals, [&](auto start) { return cause.starts_with(start); })) {
    return {FailureCode::unreachable, std::string(cause)};
  }
  return {FailureCode::denied,
          fmt::format("{} (check the user and the password in its address)", cause)};
}

/// A command's words as hiredis takes them.
struct CommandWords {
  explicit CommandWords(std::initializer_list<std::string_view> words)
      : count(static_cast<int>(words.size())) {
    for (const std::string_view word : words) {
      starts.push_back(word.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): sized
      sizes.push_back(word.size());
    }
  }

  int count;
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
};

}  // namespace

/// An open socket to one server or sentinel, with or without TLS.
class RedisConnection::Socket {
 public:
  static Result<Socket> open(const io::Address& server, const std::optional<TlsFiles>& tls) {
    Socket socket;
    socket.context_.reset(
        server.is_unix()
            ? redisConnectUnixWithTimeout(server.path.c_str(), kConnectTimeout)
            : redisConnectWithTimeout(server.host.c_str(), server.port, kConnectTimeout));
    redisContext* context = socket.context_.get();
    if (context == nullptr) return redis_failure("out of memory");
    if (context->err != 0) return redis_failure(context->errstr);
    ::fcntl(context->fd, F_SETFD, FD_CLOEXEC);
    redisSetTimeout(context, kReplyTimeout);
    if (!tls) return socket;

    auto stream = TlsStream::connect(context->fd, server.host, *tls);
    if (!stream) return redis_failure(stream.failure().message);
    socket.tls_.emplace(*std::move(stream));
    return socket;
  }

  Result<Value> call(std::initializer_list<std::string_view> words) {
    CommandWords command{words};
    const Result<void*> answer = tls_ ? exchange_over_tls(*tls_, command) : exchange(command);
    if (!answer) return answer.failure();
    const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(*answer),
                                                             freeReplyObject};
    if (reply->type == REDIS_REPLY_ERROR) return redis_failure({reply->str, reply->len});
    return reply_to_value(*reply);
  }

 private:
  Socket() = default;

  /// Returns a redisReply, which the caller frees.
  Result<void*> exchange(CommandWords& command) {
    void* reply = redisCommandArgv(context_.get(), command.count, command.starts.data(),
                                   command.sizes.data());
    if (reply != nullptr) return reply;
    const bool timed_out = errno == EAGAIN && context_->err != REDIS_ERR_EOF;
    return redis_failure(timed_out ? "it did not answer in time" : context_->errstr);
  }

  /// Does the same, but hiredis only formats the command and parses the reply.
  Result<void*> exchange_over_tls(TlsStream& tls, CommandWords& command) {
    char* bytes = nullptr;
    const auto size =
        redisFormatCommandArgv(&bytes, command.count, command.starts.data(), command.sizes.data());
    if (size < 0) return redis_failure("out of memory");
    const Result<> written = tls.write({bytes, static_cast<std::size_t>(size)});
    redisFreeCommand(bytes);
    if (!written) return written.failure();

    std::array<char, 16'384> buffer;
    void* reply = nullptr;
    while (reply == nullptr) {
      const auto count = tls.read(buffer);
      if (!count) return count.failure();
      if (redisReaderFeed(context_->reader, buffer.data(), *count) != REDIS_OK ||
          redisReaderGetReply(context_->reader, &reply) != REDIS_OK) {
        return redis_failure(context_->reader->errstr);
      }
    }
    return reply;
  }

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr, redisFree};
  std::optional<TlsStream> tls_;
};

RedisConnection::RedisConnection(RedisAddress address) : address_(std::move(address)) {}
RedisConnection::RedisConnection(RedisConnection&& other) noexcept = default;
RedisConnection& RedisConnection::operator=(RedisConnection&& other) noexcept = default;
RedisConnection::~RedisConnection() = default;

Result<Value> RedisConnection::call(std::initializer_list<std::string_view> words) {
  Result<Value> reply = send(words);
  if (reply) return reply;
  socket_.reset();
  return Failure{reply.failure().code,
                 fmt::format("Redis at {}: {}", address_.text(), reply.failure().message)};
}

Result<Value> RedisConnection::send(std::initializer_list<std::string_view> words) {
  if (!socket_) {
    const auto server = find_server();
    if (!server) return server.failure();
    auto socket = log_in(*server);
    if (!socket) return socket.failure();
    if (address_.database != 0) {
      auto selected = socket->call({"SELECT", std::to_string(address_.database)});
      if (!selected) return selected;
    }
    socket_ = std::make_unique<Socket>(*std::move(socket));
  }
  return socket_->call(words);
}

Result<RedisConnection::Socket> RedisConnection::log_in(const io::Address& server) const {
  auto socket = Socket::open(server, address_.tls);
  if (!socket) return socket;
  Result<Value> reply = Value();
  if (!address_.user.empty()) {
    reply = socket->call({"AUTH", address_.user, address_.password});
  } else if (!address_.password.empty()) {
    reply = socket->call({"AUTH", address_.password});
  }
  if (!reply) return reply.failure();
  return socket;
}

Result<io::Address> RedisConnection::find_server() const {
  if (!address_.master) return address_.servers.front();
  const auto ask = [this](Result<Socket> socket) -> Result<Value> {
    if (!socket) return socket.failure();
    return socket->call({"SENTINEL", "get-master-addr-by-name", *address_.master});
  };
  Failure last = redis_failure("no sentinel knows this master");
  for (const io::Address& sentinel : address_.servers) {
    // A sentinel that has no password refuses a login, so ask without one first.
    Result<Value> reply = ask(Socket::open(sentinel, address_.tls));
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

}  // namespace tunemq::broker
