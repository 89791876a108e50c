#include "broker/redis/private_redis.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "broker/disk_space.hpp"
#include "broker/redis/append_only_file.hpp"
#include "broker/redis/binary_snapshot.hpp"
#include "broker/redis/connection.hpp"
#include "broker/redis/server_program.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/folder_listing.hpp"
#include "io/log.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

/// How long a server may take to answer at all. Loading its data may then take any time.
constexpr Seconds kStartTimeout{30};
constexpr Seconds kStartPollInterval{0.001};
constexpr Seconds kRewritePollInterval{0.01};
constexpr Seconds kExitTimeout{10};
constexpr int kLogLinesShown = 3;

Failure store_unavailable(std::string message) {
  return {FailureCode::unreachable, std::move(message)};
}

/// The end of a log, each line indented after a line break.
std::string last_lines(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  std::string lines;
  for (int count = 0; count < kLogLinesShown && !text.empty(); ++count) {
    const std::size_t start = text.rfind('\n') + 1;  // This is 0 for the first line.
    lines.insert(0, "\n  " + text.substr(start));
    text.resize(start == 0 ? 0 : start - 1);
  }
  return lines;
}

/// Redis 8 and Valkey refuse to start under a locale that is named but not installed.
std::vector<std::string> environment_in_c_locale() {
  std::vector<std::string> entries = io::own_environment();
  std::erase_if(entries, [](const std::string& entry) { return entry.starts_with("LC_ALL="); });
  entries.emplace_back("LC_ALL=C");
  return entries;
}

/// A server that was killed during a rewrite leaves its unfinished copy of the data behind.
void remove_unfinished_rewrites(const std::string& folder) {
  const auto entries = io::list_folder(folder);
  if (!entries) return;
  for (const io::FolderEntry& entry : *entries) {
    if (!entry.path.starts_with("temp-rewriteaof-")) continue;
    static_cast<void>(io::remove_tree(folder + "/" + entry.path));  // It only takes up room.
  }
}

}  // namespace

PrivateRedis::~PrivateRedis() {
  if (!server_ || server_->wait(Seconds{})) return;
  const Seconds deadline = io::monotonic_time() + kExitTimeout;
  for (maintain(); making_room_ && io::monotonic_time() < deadline; maintain()) {
    static_cast<void>(server_->wait(kRewritePollInterval));
  }
  // The server would notice SIGTERM only on its next tick. It answers this by hanging up.
  static_cast<void>(RedisConnection{address()}.call({"SHUTDOWN", "NOSAVE"}));
  static_cast<void>(server_->wait(kExitTimeout));
}

RedisAddress PrivateRedis::address() const { return {{{.path = folder_.socket("redis.sock")}}}; }

// Deleted data leaves the disk only when the append-only file is rewritten. The server does that by
// itself once the file has doubled, which a disk that is nearly full cannot wait for.
void PrivateRedis::maintain() {
  making_room_ = making_room_ && is_rewriting();
  if (making_room_) return;
  const std::optional<DiskSpace> space = disk_space_at(folder_.redis());
  if (space && space->is_nearly_full() && std::exchange(holds_deleted_data_, false)) {
    reserve_.release();
    making_room_ = static_cast<bool>(RedisConnection{address()}.call({"BGREWRITEAOF"}));
  }
  if (!making_room_) reserve_.update();
}

Result<> PrivateRedis::ensure_running() {
  if (server_ && !server_->wait(Seconds{})) return {};
  const std::vector<std::string> programs = find_redis_servers();
  if (programs.empty()) {
    return store_unavailable(
        fmt::format("tunemq keeps its state in Valkey or Redis, and neither is on PATH; {}",
                    kRedisInstallAdvice));
  }

  // A server that cannot read the folder leaves it as it was, so the next one can try.
  const auto snapshot = find_binary_snapshot(folder_.redis());
  std::optional<Failure> first_failure;
  for (const std::string& program : programs) {
    const Result<> started = start_server(program);
    if (started) {
      reserve_.update();
      // If the conversion fails, this server still has all the data, and the next start retries.
      const Result<> converted = snapshot ? convert_snapshot() : Result<>();
      if (!converted) io::log_warning(converted.failure().message);
      return {};
    }
    const bool unknown_format = snapshot && snapshot->was_refused_in(read_log());
    if (!first_failure && !unknown_format) first_failure = started.failure();
  }
  if (first_failure || !snapshot) return first_failure.value();
  return store_unavailable(fmt::format(
      "the state in {} is in a format of {} {} that {} cannot read. It is kept as it was. Install "
      "that version or a later one, as with `conda install -c conda-forge {}`, and have it on PATH "
      "for one command, such as `tunemq list`. After that, any server opens the folder.",
      folder_.path(), snapshot->product, snapshot->version, join(programs, " and "),
      snapshot->product == "Valkey" ? "valkey-server" : "redis-server"));
}

Result<> PrivateRedis::start_server(const std::string& program) {
  if (auto spawned = spawn_server(program); !spawned) return spawned;
  io::Child& server = server_.value();
  RedisConnection redis{address()};
  const Seconds deadline = io::monotonic_time() + kStartTimeout;
  while (true) {
    const auto reply = redis.call({"PING"});
    if (reply) return {};
    if (const auto status = server.wait(kStartPollInterval)) {
      return store_unavailable(
          fmt::format("{} ended with {} as it started. The state in {} is kept as it was.{}",
                      program, status->describe(), folder_.redis(), last_lines(read_log())));
    }
    const bool loading = reply.failure().message.find("LOADING") != std::string::npos;
    if (!loading && io::monotonic_time() > deadline) {
      server_.reset();
      return store_unavailable(
          fmt::format("{} started but does not answer; see {}", program, log_path()));
    }
  }
}

Result<> PrivateRedis::spawn_server(const std::string& program) {
  if (auto made = io::make_folders(folder_.redis()); !made) return made;
  // The server inherits this lock, so that two never write to one folder.
  const auto lock = io::lock_file(folder_.redis_lock(), io::Lock::exclusive, kExitTimeout);
  if (!lock) return lock.failure();
  if (!*lock) return store_unavailable("an earlier server still uses " + folder_.redis());
  remove_unfinished_rewrites(folder_.redis());
  if (auto repaired = cut_trailing_zeros(folder_.redis()); !repaired) return repaired;
  const io::Fd log{::open(log_path().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  if (!log) return io::system_failure("cannot write " + log_path());

  std::vector<std::pair<std::string, std::string>> settings{
      {"--port", "0"},
      {"--unixsocket", address().servers.front().path},
      {"--unixsocketperm", "600"},
      {"--appendonly", "yes"},
      {"--appendfsync", "always"},
      {"--aof-use-rdb-preamble", "no"},  // See binary_snapshot.hpp.
      {"--save", ""},
      {"--maxclients", "32"},
  };
  // Redis 6 would overlook this folder and show an empty store. This setting makes it refuse.
  if (io::exists(fmt::format("{}/{}", folder_.redis(), kAppendOnlyFolder))) {
    settings.emplace_back("--appenddirname", kAppendOnlyFolder);
  }
  std::vector<std::string> argv{program};
  for (const auto& [name, value] : settings) argv.insert(argv.end(), {name, value});

  auto server = io::Child::spawn({.argv = std::move(argv),
                                  .environment = environment_in_c_locale(),
                                  .descriptors = {-1, log.get(), log.get(), lock->get()},
                                  .folder = folder_.redis(),
                                  .own_session = true,
                                  .dies_with_parent = true});
  if (!server) return store_unavailable(server.failure().message);
  server_ = *std::move(server);
  return {};
}

// The server writes a new snapshot beside the old one, syncs it, and only then switches to it by
// renaming the manifest. So an interruption at any moment leaves a complete store.
Result<> PrivateRedis::convert_snapshot() {
  if (RedisConnection{address()}.call({"BGREWRITEAOF"})) {
    while (is_rewriting()) static_cast<void>(server_.value().wait(kRewritePollInterval));
  }
  if (!find_binary_snapshot(folder_.redis())) return {};
  return store_unavailable(
      fmt::format("the state in {} is whole, but could not be converted for other servers; see {}",
                  folder_.path(), log_path()));
}

bool PrivateRedis::is_rewriting() const {
  const auto reply = RedisConnection{address()}.call({"INFO", "persistence"});
  const std::string info = reply ? format_value(*reply) : "";
  return info.find("aof_rewrite_in_progress:1") != std::string::npos ||
         info.find("aof_rewrite_scheduled:1") != std::string::npos;
}

std::string PrivateRedis::read_log() const {
  auto log = io::read_file(log_path());
  return log ? *std::move(log) : "";
}

}  // namespace tunemq::broker
