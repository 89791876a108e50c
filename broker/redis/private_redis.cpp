#include "broker/redis/private_redis.hpp"

#include <fcntl.h>

#include "broker/redis/connection.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"

namespace tunemq::broker {
namespace {

/// For it to answer at all. Loading its data may take any time.
constexpr Seconds kStartPatience{30};
constexpr Seconds kStartPoll{0.001};
constexpr Seconds kExitPatience{10};
constexpr int kLogLinesShown = 3;

std::string last_lines(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  std::string lines;
  for (int count = 0; count < kLogLinesShown && !text.empty(); ++count) {
    const std::size_t start = text.rfind('\n') + 1;  // 0 for the first line.
    lines.insert(0, "\n  " + text.substr(start));
    text.resize(start == 0 ? 0 : start - 1);
  }
  return lines;
}

}  // namespace

PrivateRedis::~PrivateRedis() {
  if (!server_ || server_->wait(Seconds{})) return;
  // Quicker than SIGTERM, which it notices on its next tick. The reply is a closed connection.
  static_cast<void>(RedisConnection{address()}.call({"SHUTDOWN", "NOSAVE"}));
  static_cast<void>(server_->wait(kExitPatience));
}

RedisAddress PrivateRedis::address() const { return {{{.path = folder_.socket("redis.sock")}}}; }

Result<> PrivateRedis::ensure_running() {
  if (server_ && !server_->wait(Seconds{})) return {};
  if (auto spawned = spawn(); !spawned) return spawned;

  RedisConnection redis{address()};
  const Seconds deadline = io::monotonic_time() + kStartPatience;
  while (true) {
    const auto reply = redis.call({"PING"});
    if (reply) return {};
    if (const auto status = server_->wait(kStartPoll)) return explain_exit(*status);
    const bool loading = reply.failure().message.find("LOADING") != std::string::npos;
    if (!loading && io::monotonic_time() > deadline) {
      server_.reset();
      return Failure{FailureCode::unreachable,
                     "redis-server started but does not answer; see " + log_path()};
    }
  }
}

Result<> PrivateRedis::spawn() {
  const auto program = io::find_program("redis-server");
  if (!program) {
    return Failure{FailureCode::unreachable,
                   "redis-server is not on PATH, and tunemq keeps its state in it; install it, "
                   "as with: sudo apt-get install redis-server"};
  }
  if (auto made = io::make_folders(folder_.redis()); !made) return made;
  // The server inherits this lock, so that two never write to one folder.
  const auto lock = io::lock_file(folder_.redis_lock(), io::Lock::exclusive, kExitPatience);
  if (!lock) return lock.failure();
  if (!*lock) {
    return Failure{FailureCode::unreachable,
                   "an earlier redis-server still uses " + folder_.redis()};
  }
  const io::Fd log{::open(log_path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  if (!log) return io::system_failure("cannot write " + log_path());

  std::vector<std::string> argv;
  if (const auto setpriv = io::find_program("setpriv")) argv = {*setpriv, "--pdeathsig", "KILL"};
  argv.push_back(io::absolute_path(program->substr(0, program->rfind('/'))) + "/redis-server");
  const std::initializer_list<std::pair<const char*, std::string>> settings{
      {"--port", "0"},
      {"--unixsocket", address().servers.front().path},
      {"--unixsocketperm", "600"},
      {"--dir", folder_.redis()},
      {"--appendonly", "yes"},
      {"--appendfsync", "always"},
      {"--save", ""},
      {"--maxclients", "32"},
  };
  for (const auto& [name, value] : settings) argv.insert(argv.end(), {name, value});

  auto server = io::Child::spawn({.argv = std::move(argv),
                                  .descriptors = {-1, log.get(), log.get(), lock->get()},
                                  .own_session = true});
  if (!server) return Failure{FailureCode::unreachable, server.failure().message};
  server_ = *std::move(server);
  return {};
}

Failure PrivateRedis::explain_exit(const io::ExitStatus& status) const {
  const auto log = io::read_file(log_path());
  return {FailureCode::unreachable, "redis-server ended with " + status.describe() +
                                        " as it started. The state in " + folder_.redis() +
                                        " is kept as it was." + (log ? last_lines(*log) : "")};
}

}  // namespace tunemq::broker
