#include "broker/redis/redis_journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kStoreFormat = 2;
/// Redis trims the feed to about this many records.
constexpr std::int64_t kFeedLength = 100'000;

/// One stream entry holds a batch of events, since an entry costs Redis far more than its bytes do.
constexpr std::int64_t kMaxEventsPerEntry = 128;
constexpr std::size_t kMaxBytesPerEntry = std::size_t{32} << 10U;

const std::string kJournalPrefix = "tunemq:journal:";

/// Takes the lease, unless another broker holds it. The argument is a MessagePack map.
///
/// A store that is empty, or has fewer commits than this broker has seen, gets a new id. The epoch
/// is at least the time in milliseconds, so it grows even if the store is rolled back. That is well
/// within 2^53, up to which Lua's numbers are exact.
constexpr std::string_view kAcquireScript = R"lua(
local claim = cmsgpack.unpack(ARGV[1])
local meta = redis.call('HMGET', 'tunemq:meta', 'format', 'store', 'epoch', 'commits', 'results')
if tonumber(meta[1] or claim.format) > claim.format then return {'format', meta[1]} end
local holder = redis.call('GET', 'tunemq:lease')
if holder and holder ~= claim.holder then return {'held'} end

local store, commits, results = meta[2], tonumber(meta[4] or 0), tonumber(meta[5] or 0)
if not store or (store == claim.seen_store and commits < claim.seen_commits) then
  store = claim.new_store
end
local time = redis.call('TIME')
local epoch = math.max(tonumber(meta[3] or 0) + 1, time[1] * 1000 + math.floor(time[2] / 1000))
local newest = redis.call('XREVRANGE', 'tunemq:results', '+', '-', 'COUNT', 1)[1]
if newest then results = math.max(results, tonumber(string.match(newest[1], '%d+'))) end

redis.call('HSET', 'tunemq:meta', 'format', claim.format, 'store', store, 'commits', commits,
           'epoch', string.format('%d', epoch))
redis.call('SET', 'tunemq:lease', claim.holder, 'PX', claim.lease)
return {'taken', store, epoch, commits, results}
)lua";

/// Writes one commit, and renews the lease. The argument is a MessagePack map.
///
/// Redis does not undo a script that fails, so every check comes before the first write. The feed
/// is written first, because other services can change it and so make that write fail.
constexpr std::string_view kCommitScript = R"lua(
local request = cmsgpack.unpack(ARGV[1])
local meta = redis.call('HMGET', 'tunemq:meta', 'store', 'epoch', 'commits')
if meta[1] ~= request.store then return redis.error_reply('the store was wiped or replaced') end
if tonumber(meta[2]) ~= request.epoch then return redis.error_reply('the lease has moved on') end
if tonumber(meta[3]) ~= request.commits then return redis.error_reply('the store was changed') end
local function id(number) return string.format('%d-0', number) end
for _, append in ipairs(request.appends) do
  local last = redis.call('XREVRANGE', append.key, '+', '-', 'COUNT', 1)[1]
  if (last and last[1] or id(0)) ~= id(append.after) then
    return redis.error_reply(append.key .. ' does not end at event ' .. append.after)
  end
end

for index, json in ipairs(request.feed) do
  redis.call('XADD', 'tunemq:results', 'MAXLEN', '~', request.feed_length,
             id(request.last_result + index), 'json', json)
end
for _, append in ipairs(request.appends) do
  for _, batch in ipairs(append.batches) do
    redis.call('XADD', append.key, id(batch.last), 'event', batch.events)
  end
end
for _, record in ipairs(request.audit) do
  local number = redis.call('XLEN', 'tunemq:audit') + 1
  redis.call('XADD', 'tunemq:audit', id(number), 'record', record)
end
for experiment, summary in pairs(request.summaries) do
  redis.call('HSET', 'tunemq:experiments', experiment, summary)
end
for experiment, key in pairs(request.deleted) do
  redis.call('HDEL', 'tunemq:experiments', experiment)
  redis.call('UNLINK', key)
end
if request.writes then
  redis.call('HSET', 'tunemq:meta', 'commits', string.format('%d', request.commits + 1),
             'results', string.format('%d', request.last_result + #request.feed))
end
return redis.call('SET', 'tunemq:lease', request.holder, 'PX', request.lease)
)lua";

/// Gives up the lease, if it still has the epoch that the argument names.
constexpr std::string_view kReleaseScript = R"lua(
if redis.call('HGET', 'tunemq:meta', 'epoch') == ARGV[1] then redis.call('DEL', 'tunemq:lease') end
)lua";

std::int64_t lease_milliseconds() { return std::llround(kLeaseLength.count() * 1000); }

List split_into_batches(const Append& append) {
  List batches;
  std::int64_t last = append.after;
  for (auto entry = append.entries.begin(); entry != append.entries.end();) {
    const std::int64_t most = last + kMaxEventsPerEntry;
    std::string events;
    for (; entry != append.entries.end() && last < most && events.size() < kMaxBytesPerEntry;
         ++last) {
      events += *entry++;
    }
    Map batch{{"last", last}};
    batch.append("events", std::move(events));
    batches.emplace_back(std::move(batch));
  }
  return batches;
}

}  // namespace

Result<std::optional<Lease>> RedisJournal::acquire(const Claim& claim) {
  reads_.close();  // The server may have restarted or moved since the last read.
  const auto hash = redis_.call({"SCRIPT", "LOAD", kCommitScript});
  if (!hash) return hash.failure();
  commit_script_hash_ = hash->as<std::string>();
  holder_ = claim.holder;

  const Lease seen = claim.seen.value_or(Lease{});
  const auto reply = redis_.call({"EVAL", kAcquireScript, "0",
                                  pack(Map{{"format", kStoreFormat},
                                           {"holder", holder_},
                                           {"lease", lease_milliseconds()},
                                           {"new_store", claim.new_store},
                                           {"seen_store", seen.store},
                                           {"seen_commits", seen.commits}})});
  if (!reply) return reply.failure();
  const List& fields = reply->as<List>();
  if (fields.at(0) == "held") return std::optional<Lease>();
  if (fields.at(0) == "format") {
    return Failure{FailureCode::conflict,
                   fmt::format("the store in Redis at {} has format {}, and this tunemq reads up "
                               "to format {}; use a newer tunemq",
                               redis_.address().text(), format_value(fields.at(1)), kStoreFormat)};
  }
  return std::optional(Lease{fields.at(1).as<std::string>(), fields.at(2).as<std::int64_t>(),
                             fields.at(3).as<std::int64_t>(), fields.at(4).as<std::int64_t>()});
}

Result<> RedisJournal::start_commit(const Lease& lease, const Commit& commit) {
  List appends;
  for (const auto& [id, append] : commit.appends) {
    Map fields{{"key", kJournalPrefix + id.text}, {"after", append.after}};
    fields.append("batches", split_into_batches(append));
    appends.emplace_back(std::move(fields));
  }
  List feed;
  for (const FeedRecord& record : commit.feed) feed.emplace_back(record.json);
  Map summaries;
  for (const auto& [id, summary] : commit.summaries) summaries.append(id.text, summary);
  Map deleted;
  for (const ExperimentId& id : commit.deleted) deleted.append(id.text, kJournalPrefix + id.text);

  Map request{{"store", lease.store},       {"epoch", lease.epoch},
              {"commits", lease.commits},   {"last_result", lease.last_result},
              {"holder", holder_},          {"lease", lease_milliseconds()},
              {"feed_length", kFeedLength}, {"writes", !commit.empty()}};
  request.append("appends", std::move(appends));
  request.append("feed", std::move(feed));
  request.append("summaries", std::move(summaries));
  request.append("deleted", std::move(deleted));
  request.append("audit", List(commit.audit.begin(), commit.audit.end()));
  after_commit_ = lease;
  after_commit_.commits += commit.empty() ? 0 : 1;
  after_commit_.last_result += std::ssize(commit.feed);
  return redis_.send({"EVALSHA", commit_script_hash_, "0", pack(std::move(request))});
}

Result<> RedisJournal::finish_commit(Lease& lease) {
  if (const auto reply = redis_.receive(); !reply) return reply.failure();
  lease = after_commit_;
  return {};
}

void RedisJournal::release(const Lease& lease) {
  // If this fails, the lease expires instead.
  static_cast<void>(redis_.call({"EVAL", kReleaseScript, "0", std::to_string(lease.epoch)}));
}

Result<std::map<ExperimentId, std::string>> RedisJournal::read_summaries() {
  const auto reply = reads_.call({"HGETALL", "tunemq:experiments"});
  if (!reply) return reply.failure();
  std::map<ExperimentId, std::string> summaries;
  const List& fields = reply->as<List>();
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2) {
    summaries[{fields[index].as<std::string>()}] = fields[index + 1].as<std::string>();
  }
  return summaries;
}

Result<std::vector<std::string>> RedisJournal::read_entries(const ExperimentId& experiment,
                                                            std::int64_t after,
                                                            std::int64_t limit) {
  std::vector<std::string> entries;
  // Batches differ in size, so each round guesses from the last one how many to ask for.
  for (std::int64_t events_per_batch = kMaxEventsPerEntry; std::ssize(entries) < limit;) {
    const std::int64_t had = std::ssize(entries);
    const std::int64_t wanted = 1 + ((limit - had) / events_per_batch);
    const auto batches = read_stream(kJournalPrefix + experiment.text, after, wanted);
    if (!batches) return batches.failure();
    for (const StreamEntry& batch : *batches) {
      const std::vector<std::string_view> events = split_packed(batch.value);
      const std::int64_t unread = std::min(batch.id - after, std::ssize(events));
      entries.insert(entries.end(), events.end() - unread, events.end());
      after = batch.id;
    }
    if (std::ssize(*batches) < wanted) break;
    events_per_batch = std::max<std::int64_t>(1, (std::ssize(entries) - had) / wanted);
  }
  if (std::ssize(entries) > limit) entries.resize(static_cast<std::size_t>(limit));
  return entries;
}

Result<std::vector<FeedRecord>> RedisJournal::read_feed(std::int64_t after, std::int64_t limit) {
  auto entries = read_stream("tunemq:results", after, limit);
  if (!entries) return entries.failure();
  std::vector<FeedRecord> records;
  records.reserve(entries->size());
  for (StreamEntry& entry : *entries) {
    records.push_back({.id = entry.id, .json = std::move(entry.value)});
  }
  return records;
}

Result<std::vector<std::string>> RedisJournal::read_audit(std::int64_t after, std::int64_t limit) {
  auto entries = read_stream("tunemq:audit", after, limit);
  if (!entries) return entries.failure();
  std::vector<std::string> records;
  records.reserve(entries->size());
  for (StreamEntry& entry : *entries) records.push_back(std::move(entry.value));
  return records;
}

Result<std::vector<RedisJournal::StreamEntry>> RedisJournal::read_stream(const std::string& key,
                                                                         std::int64_t after,
                                                                         std::int64_t limit) {
  auto reply =
      reads_.call({"XRANGE", key, fmt::format("{}-1", after), "+", "COUNT", std::to_string(limit)});
  if (!reply) return reply.failure();
  std::vector<StreamEntry> entries;
  for (Value& item : *reply->get_if<List>()) {
    List& entry = *item.get_if<List>();  // [id, [field, value]]
    const std::string_view id = entry.at(0).as<std::string>();
    entries.push_back(
        {.id = parse_integer(id.substr(0, id.find('-'))).value_or(0),
         .value = std::move(*entry.at(1).get_if<List>()->at(1).get_if<std::string>())});
  }
  return entries;
}

std::vector<std::string> RedisJournal::check_settings() {
  const auto setting = [&](std::string_view name) -> std::optional<std::string> {
    const auto reply = redis_.call({"CONFIG", "GET", name});
    const List* pair = reply ? reply->get_if<List>() : nullptr;
    if (pair == nullptr || pair->size() != 2) return std::nullopt;
    return format_value(pair->back());
  };
  const std::optional<std::string> append_only = setting("appendonly");
  if (!append_only) {
    return {
        "Redis does not show its settings; to lose nothing it needs appendonly yes, "
        "appendfsync always and maxmemory-policy noeviction"};
  }
  std::vector<std::string> risks;
  if (append_only != "yes") {
    risks.emplace_back("Redis loses recent results when it restarts; set appendonly yes");
  }
  if (setting("appendfsync") != "always") {
    risks.emplace_back("Redis can lose the latest results in a crash; set appendfsync always");
  }
  if (setting("maxmemory-policy") != "noeviction") {
    risks.emplace_back("Redis may evict whole experiments; set maxmemory-policy noeviction");
  }
  // Redis 7.0 replays its append-only file with the default user's rights, even if that user is
  // off.
  const auto replay =
      redis_.call({"ACL", "DRYRUN", "default", "XADD", "tunemq:results", "*", "f", "v"});
  if (replay && *replay != "OK") {
    risks.emplace_back(
        "Redis may skip every commit when it restarts, as its default user cannot "
        "write; to request that user off safely, use: user default off ~* +@all");
  }
  return risks;
}

}  // namespace tunemq::broker
