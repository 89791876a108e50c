#include "broker/redis/redis_journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "broker/redis/compression.hpp"
#include "broker/redis/journal_scripts.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/msgpack.hpp"

namespace tunemq::broker {
namespace {

constexpr std::int64_t kStoreFormat = 3;
/// Redis trims the feed to about this many records.
constexpr std::int64_t kFeedLength = 100'000;
constexpr std::int64_t kFeedLengthWhenFull = 100;

/// One stream entry holds a batch of events, since an entry costs Redis far more than its bytes do.
constexpr std::int64_t kMaxEventsPerEntry = 128;
constexpr std::size_t kMaxBytesPerEntry = std::size_t{32} << 10U;

/// What one read of a journal takes at most, give or take a round of batches.
constexpr std::size_t kMaxBytesPerRead = std::size_t{8} << 20U;
constexpr std::int64_t kMaxBatchesPerRound = 256;

const std::string kSummariesKey = "tunemq:experiments";
const std::string kFeedKey = "tunemq:results";
const std::string kAuditKey = "tunemq:audit";
const std::string kJournalPrefix = "tunemq:journal:";

/// A call of a script. Redis wants to be told every key that it touches.
class ScriptCall {
 public:
  /// Returns the key's number in the script's KEYS.
  std::int64_t add_journal(const ExperimentId& experiment) {
    keys_.push_back(kJournalPrefix + experiment.text);
    return std::ssize(keys_);
  }

  /// `command` is EVAL with the script's text, or EVALSHA with its hash.
  Result<> send(RedisConnection& redis, std::string_view command, std::string_view script,
                std::string_view argument) const {
    const std::string count = std::to_string(keys_.size());
    RedisCommand words{command, script, count};
    words.insert(words.end(), keys_.begin(), keys_.end());
    words.push_back(argument);
    return redis.send(words);
  }

  Result<Value> run(RedisConnection& redis, std::string_view script,
                    std::string_view argument) const {
    if (auto sent = send(redis, "EVAL", script, argument); !sent) return sent.failure();
    return redis.receive();
  }

 private:
  std::vector<std::string> keys_{"tunemq:meta", "tunemq:lease", kSummariesKey, kFeedKey, kAuditKey};
};

Failure damaged_events(std::int64_t first, std::int64_t last) {
  const std::string which = first == last
                                ? fmt::format("event {} is", first)
                                : fmt::format("event {} and those up to {} are", first, last);
  return invalid(which + " damaged in Redis, as the checksum shows; restore a backup or an export");
}

std::int64_t in_milliseconds(Seconds time) { return std::llround(time.count() * 1000); }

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
    batch.append("events", compress(pack(last) + events));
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
  const auto reply = ScriptCall().run(redis_, kAcquireScript,
                                      pack(Map{{"format", kStoreFormat},
                                               {"holder", holder_},
                                               {"lease", in_milliseconds(kLeaseLength)},
                                               {"new_store", claim.new_store},
                                               {"seen_store", seen.store},
                                               {"seen_commits", seen.commits}}));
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
  ScriptCall script;
  List appends;
  for (const auto& [id, append] : commit.appends) {
    Map fields{{"key", script.add_journal(id)}, {"after", append.after}};
    if (append.provisional) fields.append("life", in_milliseconds(kProvisionalLife));
    fields.append("batches", split_into_batches(append));
    appends.emplace_back(std::move(fields));
  }
  List feed;
  for (const FeedRecord& record : commit.feed) feed.emplace_back(record.json);
  Map summaries;
  for (const auto& [id, summary] : commit.summaries) summaries.append(id.text, compress(summary));
  Map deleted;
  for (const ExperimentId& id : commit.deleted) deleted.append(id.text, script.add_journal(id));
  List audit;
  for (const std::string& record : commit.audit) audit.emplace_back(compress(record));

  Map request{{"store", lease.store},     {"epoch", lease.epoch},
              {"commits", lease.commits}, {"last_result", lease.last_result},
              {"holder", holder_},        {"feed_length", kFeedLength},
              {"writes", !commit.empty()}};
  if (sharing_ == Sharing::shared) request.append("lease", in_milliseconds(kLeaseLength));
  if (full_ && !commit.deleted.empty()) request.append("cut_feed_to", kFeedLengthWhenFull);
  request.append("appends", std::move(appends));
  request.append("feed", std::move(feed));
  request.append("summaries", std::move(summaries));
  request.append("deleted", std::move(deleted));
  request.append("audit", std::move(audit));
  after_commit_ = lease;
  after_commit_.commits += commit.empty() ? 0 : 1;
  after_commit_.last_result += std::ssize(commit.feed);
  return script.send(redis_, "EVALSHA", commit_script_hash_, pack(std::move(request)));
}

Result<> RedisJournal::finish_commit(Lease& lease) {
  if (const auto reply = redis_.receive(); !reply) return reply.failure();
  lease = after_commit_;
  return {};
}

void RedisJournal::release(const Lease& lease) {
  // If this fails, the lease expires instead.
  static_cast<void>(ScriptCall().run(redis_, kReleaseScript, std::to_string(lease.epoch)));
}

Result<std::map<ExperimentId, std::string>> RedisJournal::read_summaries() {
  const auto reply = reads_.call({"HGETALL", kSummariesKey});
  if (!reply) return reply.failure();
  std::map<ExperimentId, std::string> summaries;
  const List& fields = reply->as<List>();
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2) {
    // A damaged one comes out unreadable, which has the broker replay its journal.
    const auto& stored = fields[index + 1].as<std::string>();
    summaries[{fields[index].as<std::string>()}] =
        is_compressed(stored) ? decompress(stored).value_or("") : stored;
  }
  return summaries;
}

Result<std::vector<EventBatch>> RedisJournal::read_batches(const ExperimentId& experiment,
                                                           std::int64_t after,
                                                           std::int64_t wanted) {
  std::vector<EventBatch> batches;
  std::size_t bytes = 0;
  const std::int64_t end = after + wanted;
  // Batches differ in size, so each round guesses from the last one how many to ask for.
  for (std::int64_t events_per_batch = kMaxEventsPerEntry;;) {
    const std::int64_t start = after;
    const std::int64_t count =
        std::min(1 + ((end - start) / events_per_batch), kMaxBatchesPerRound);
    auto entries = read_stream(kJournalPrefix + experiment.text, start, count);
    if (!entries) return entries.failure();
    for (StreamEntry& entry : *entries) {
      const std::int64_t last = entry.id;
      std::optional<EventBatch> batch = unpack_batch(std::move(entry));
      if (!batch) return damaged_events(after + 1, last);
      after = last;
      bytes += batches.emplace_back(*std::move(batch)).packed.size();
      if (after >= end || bytes >= kMaxBytesPerRead) return batches;
    }
    if (std::ssize(*entries) < count) return batches;
    events_per_batch = std::max<std::int64_t>(1, (after - start) / count);
  }
}

std::optional<EventBatch> RedisJournal::unpack_batch(StreamEntry entry) {
  if (entry.field == "event") return EventBatch{entry.id, std::move(entry.value)};
  std::optional<std::string> content = decompress(entry.value);
  const std::string number = pack(entry.id);
  if (!content || !content->starts_with(number)) return std::nullopt;
  return EventBatch{entry.id, std::move(content->erase(0, number.size()))};
}

Result<std::vector<FeedRecord>> RedisJournal::read_feed(std::int64_t after, std::int64_t limit) {
  auto entries = read_stream(kFeedKey, after, limit);
  if (!entries) return entries.failure();
  std::vector<FeedRecord> records;
  records.reserve(entries->size());
  for (StreamEntry& entry : *entries) {
    records.push_back({.id = entry.id, .json = std::move(entry.value)});
  }
  return records;
}

Result<std::vector<std::string>> RedisJournal::read_audit(std::int64_t after, std::int64_t limit) {
  auto entries = read_stream(kAuditKey, after, limit);
  if (!entries) return entries.failure();
  std::vector<std::string> records;
  records.reserve(entries->size());
  for (const StreamEntry& entry : *entries) {
    std::optional<std::string> record = decompress(entry.value);
    if (!record) return invalid(fmt::format("audit record {} is damaged in Redis", entry.id));
    records.push_back(*std::move(record));
  }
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
    List& pair = *entry.at(1).get_if<List>();
    entries.push_back({.id = parse_integer(id.substr(0, id.find('-'))).value_or(0),
                       .field = pair.at(0).as<std::string>(),
                       .value = std::move(*pair.at(1).get_if<std::string>())});
  }
  return entries;
}

}  // namespace tunemq::broker
