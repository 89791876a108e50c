#include "broker/redis/connection.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "broker/redis/tls.hpp"
#include "io/clock.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr timeval kConnectTimeout{.tv_sec = 2};
/// This is long enough for an fsync on a busy disk.
constexpr timeval kReplyTimeout{.tv_sec = 10};
constexpr std::string_view kOverdue = "it did not answer in time";

bool is_readable(int fd) {
  pollfd item{.fd = fd, .events = POLLIN};
  return ::poll(&item, 1, 0) > 0;
}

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
  explicit CommandWords(const RedisCommand& words) : count(static_cast<int>(words.size())) {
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

  [[nodiscard]] int fd() const { return context_->fd; }

  Result<Value> call(const RedisCommand& words) {
    if (auto sent = send(words); !sent) return sent.failure();
    return receive();
  }

  Result<> send(const RedisCommand& words) {
    CommandWords command{words};
    return tls_ ? write_over_tls(*tls_, command) : write(command);
  }

  Result<Value> receive() {
    const Result<void*> answer = tls_ ? read_over_tls(*tls_) : read();
    if (!answer) return answer.failure();
    const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(*answer),
                                                             freeReplyObject};
    if (reply->type == REDIS_REPLY_ERROR) return redis_failure({reply->str, reply->len});
    return reply_to_value(*reply);
  }

 private:
  Socket() = default;

  [[nodiscard]] Failure last_failure() const {
    const bool timed_out = errno == EAGAIN && context_->err != REDIS_ERR_EOF;
    return redis_failure(timed_out ? kOverdue : context_->errstr);
  }

  Result<> write(CommandWords& command) {
    int status = redisAppendCommandArgv(context_.get(), command.count, command.starts.data(),
                                        command.sizes.data());
    for (int done = 0; status == REDIS_OK && done == 0;) {
      status = redisBufferWrite(context_.get(), &done);
    }
    return status == REDIS_OK ? Result<>() : last_failure();
  }

  /// Returns a redisReply, which the caller frees.
  Result<void*> read() {
    void* reply = nullptr;
    if (redisGetReply(context_.get(), &reply) != REDIS_OK) return last_failure();
    return reply;
  }

  /// With TLS, hiredis only formats the command and parses the reply.
  static Result<> write_over_tls(TlsStream& tls, CommandWords& command) {
    char* bytes = nullptr;
    const auto size =
        redisFormatCommandArgv(&bytes, command.count, command.starts.data(), command.sizes.data());
    if (size < 0) return redis_failure("out of memory");
    Result<> written = tls.write({bytes, static_cast<std::size_t>(size)});
    redisFreeCommand(bytes);
    return written;
  }

  Result<void*> read_over_tls(TlsStream& tls) {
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

Result<Value> RedisConnection::call(const RedisCommand& words) {
  if (auto sent = send(words); !sent) return sent.failure();
  return receive();
}

Result<> RedisConnection::send(const RedisCommand& words) {
  if (reply_due_) static_cast<void>(receive());
  // With nothing asked, input means that the server has hung up, as it may on an idle client.
  if (socket_ && is_readable(socket_->fd())) close();
  if (auto opened = socket_ ? Result<>() : open(); !opened) return give_up(opened.failure());
  if (auto sent = socket_->send(words); !sent) return give_up(sent.failure());
  reply_due_ = io::monotonic_time() + Seconds{kReplyTimeout.tv_sec};
  return {};
}

bool RedisConnection::has_reply() const {
  return !reply_due_ || is_readable(socket_->fd()) || io::monotonic_time() >= *reply_due_;
}

Result<Value> RedisConnection::receive() {
  if (!reply_due_) return give_up(redis_failure("the connection was closed"));
  const bool overdue = io::monotonic_time() >= *reply_due_ && !is_readable(socket_->fd());
  reply_due_.reset();
  Result<Value> reply = overdue ? redis_failure(kOverdue) : socket_->receive();
  if (!reply) return give_up(reply.failure());
  return reply;
}

int RedisConnection::reply_fd() const { return reply_due_ ? socket_->fd() : -1; }

void RedisConnection::close() {
  socket_.reset();
  reply_due_.reset();
}

Failure RedisConnection::give_up(const Failure& cause) {
  close();
  return {cause.code, fmt::format("Redis at {}: {}", address_.text(), cause.message)};
}

Result<> RedisConnection::open() {
  const auto server = find_server();
  if (!server) return server.failure();
  auto socket = log_in(*server);
  if (!socket) return socket.failure();
  if (address_.database != 0) {
    const auto selected = socket->call({"SELECT", std::to_string(address_.database)});
    if (!selected) return selected.failure();
  }
  socket_ = std::make_unique<Socket>(*std::move(socket));
  return {};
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
