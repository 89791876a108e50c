#include "broker/redis/server_checks.hpp"

#include <fmt/format.h>

#include "schemas/base/text.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kMemoryWarningPercent = 80;
constexpr std::int64_t kMemoryFullPercent = 95;
constexpr std::string_view kMemoryAdvice = "`tunemq delete` makes room, or raise its maxmemory";

std::optional<std::string> read_setting(RedisConnection& redis, std::string_view name) {
  const auto reply = redis.call({"CONFIG", "GET", name});
  const List* pair = reply ? reply->get_if<List>() : nullptr;
  if (pair == nullptr || pair->size() != 2) return std::nullopt;
  return format_value(pair->back());
}

std::vector<std::string> check_persistence(RedisConnection& redis) {
  const std::optional<std::string> append_only = read_setting(redis, "appendonly");
  if (!append_only) {
    return {
        "Redis does not show its settings; to lose nothing it needs appendonly yes, "
        "appendfsync always and maxmemory-policy noeviction"};
  }
  std::vector<std::string> risks;
  if (append_only != "yes") {
    risks.emplace_back("Redis loses recent results when it restarts; set appendonly yes");
  }
  if (read_setting(redis, "appendfsync") != "always") {
    risks.emplace_back("Redis can lose the latest results in a crash; set appendfsync always");
  }
  if (read_setting(redis, "maxmemory-policy") != "noeviction") {
    risks.emplace_back("Redis may evict whole experiments; set maxmemory-policy noeviction");
  }
  return risks;
}

/// A number from the reply to INFO, or 0 if it has none of that name.
std::int64_t number_in_info(std::string_view info, std::string_view name) {
  const std::size_t line = info.find(fmt::format("\n{}:", name));
  if (line == std::string_view::npos) return 0;
  info.remove_prefix(line + name.size() + 2);
  return parse_integer(info.substr(0, info.find('\r'))).value_or(0);
}

}  // namespace

std::vector<std::string> check_settings(const RedisAddress& address) {
  RedisConnection redis{address};
  std::vector<std::string> risks = check_persistence(redis);
  // Redis 7.0 replays its append-only file with the default user's rights, even if that user is
  // off. A server that does not know DRYRUN is older, and has no such fault.
  const auto replay =
      redis.call({"ACL", "DRYRUN", "default", "XADD", "tunemq:results", "*", "f", "v"});
  if (replay && *replay != "OK") {
    risks.emplace_back(
        "Redis may skip every commit when it restarts, as its default user cannot write; to turn "
        "that user off safely, use: user default off ~* +@all");
  } else if (!replay && replay.failure().code == FailureCode::denied) {
    risks.emplace_back(
        "Redis does not show whether its default user can write, without which it may skip every "
        "commit when it restarts; give the broker's user +acl|dryrun");
  }
  return risks;
}

Health MemoryCheck::run() {
  if (info_denied_) return probe();
  const auto reply = redis_.call({"INFO", "memory"});
  if (!reply) {
    info_denied_ = reply.failure().message.find("NOPERM") != std::string::npos;
    return info_denied_ ? probe() : Health{};
  }
  const std::string info = format_value(*reply);
  const std::int64_t limit = number_in_info(info, "maxmemory");
  const std::int64_t used =
      number_in_info(info, "used_memory") - number_in_info(info, "mem_not_counted_for_evict");
  if (limit == 0 || 100 * used < kMemoryWarningPercent * limit) return {};
  const bool full = 100 * used >= kMemoryFullPercent * limit;
  return {{fmt::format("Redis is {}: it uses {} of its maxmemory of {}; {}",
                       full ? "full, so new work waits" : "nearly full", format_size(used),
                       format_size(limit), kMemoryAdvice)},
          full};
}

// Without INFO, only a refused write shows the limit. This one changes nothing if it is taken.
Health MemoryCheck::probe() {
  const auto reply = redis_.call({"SET", "tunemq:absent", "", "XX"});
  if (reply || reply.failure().message.find(": OOM ") == std::string::npos) return {};
  return {
      {fmt::format("Redis is full, so new work waits: it is at its maxmemory; {}", kMemoryAdvice)},
      true};
}

}  // namespace tunemq::broker
