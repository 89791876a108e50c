/// One contract for the journal in Redis and the one that the simulation uses.
#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "broker/redis/compression.hpp"
#include "broker/redis/private_redis.hpp"
#include "broker/redis/redis_journal.hpp"
#include "broker/redis/server_checks.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/codec/msgpack.hpp"
#include "tests/support/memory_journal.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const ExperimentId kOne{"one"};
const ExperimentId kTwo{"two"};

class RealRedis {
 public:
  RealRedis() {
    std::signal(SIGPIPE, SIG_IGN);
    must(server_.ensure_running());
  }
  std::unique_ptr<RedisJournal> connect() {
    return std::make_unique<RedisJournal>(server_.address());
  }
  [[nodiscard]] RedisAddress address() const { return server_.address(); }
  void wipe() { call({"FLUSHALL"}); }
  void roll_back() { call({"HINCRBY", "tunemq:meta", "commits", "-1"}); }
  Value call(std::initializer_list<std::string_view> words) {
    return must(RedisConnection{server_.address()}.call(words));
  }

 private:
  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  PrivateRedis server_{must(io::StateFolder::open(folder_.path()))};
};

class InMemory {
 public:
  std::unique_ptr<Journal> connect() { return std::make_unique<MemoryJournal>(store_); }
  void wipe() { store_ = {}; }
  void roll_back() { --store_.lease.commits; }

 private:
  MemoryStore store_;
};

template <class Store>
struct JournalContract : testing::Test {
  Store store;
  std::unique_ptr<Journal> journal = store.connect();
  Lease lease = must(journal->acquire({"leader", "first-store"})).value();
};
using Stores = testing::Types<RealRedis, InMemory>;
TYPED_TEST_SUITE(JournalContract, Stores, );

TYPED_TEST(JournalContract, ReadsBackWhatWasCommittedInPages) {
  const std::string binary = pack(Bytes{std::string("\0\xff\xc1", 3)});
  must(this->journal->commit(this->lease, {.appends = {{kOne, {0, {"a", binary, "c"}}}},
                                           .summaries = {{kOne, binary}},
                                           .feed = {{1, "x", "{}"}, {2, "x", "[]"}}}));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 1, 1)), ElementsAre(binary));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 3, 9)), ElementsAre());
  EXPECT_EQ(must(this->journal->read_summaries()).at(kOne), binary);
  const std::vector<FeedRecord> feed = must(this->journal->read_feed(1, 9));
  ASSERT_EQ(feed.size(), 1);
  EXPECT_EQ(feed[0].id, 2);
  EXPECT_EQ(feed[0].json, "[]");

  must(this->journal->commit(this->lease, {.deleted = {kOne}}));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 0, 9)), ElementsAre());
  EXPECT_TRUE(must(this->journal->read_summaries()).empty());
  EXPECT_EQ(must(this->journal->acquire({"leader"}))->last_result, 2);
}

TYPED_TEST(JournalContract, ReadsAnyPageHoweverEventsWereCommitted) {
  std::vector<std::string> all;
  for (const int count : {1, 700, 2, 1, 1, 128, 129, 3}) {
    Append append{std::ssize(all)};
    while (std::ssize(append.entries) < count) {
      all.push_back(pack(List{all.size(), std::string(all.size() % 97 == 0 ? 40'000 : 9, 'x')}));
      append.entries.push_back(all.back());
    }
    must(this->journal->commit(this->lease, {.appends = {{kOne, append}}}));
  }
  for (const std::int64_t after : {0, 1, 128, 129, 700, 702, 964}) {
    for (const std::int64_t limit : {1, 127, 300, 2000}) {
      const auto first = all.begin() + after;
      const std::vector page(first, first + std::min(limit, all.end() - first));
      EXPECT_TRUE(must(this->journal->read_entries(kOne, after, limit)) == page)
          << after << ' ' << limit;
    }
  }
}

TYPED_TEST(JournalContract, ReadsWhileACommitIsInFlight) {
  must(this->journal->commit(this->lease, {.appends = {{kOne, {0, {"a"}}}}}));
  must(this->journal->start_commit(this->lease, {.appends = {{kOne, {1, {"b"}}}}}));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 0, 1)), ElementsAre("a"));
  while (!this->journal->commit_answered()) std::this_thread::yield();
  must(this->journal->finish_commit(this->lease));
  EXPECT_EQ(this->lease.commits, 2);
  EXPECT_THAT(must(this->journal->read_entries(kOne, 0, 9)), ElementsAre("a", "b"));
}

TYPED_TEST(JournalContract, AcquiresAgainWithoutFinishingACommit) {
  must(this->journal->start_commit(this->lease, {.summaries = {{kOne, "s"}}}));
  EXPECT_EQ(must(this->journal->acquire({"leader"}))->commits, 1);
}

TYPED_TEST(JournalContract, KeepsTheAuditLogThroughDeletions) {
  must(this->journal->commit(this->lease, {.summaries = {{kOne, "s"}}, .audit = {"a", "b"}}));
  must(this->journal->commit(this->lease, {.deleted = {kOne}, .audit = {"c"}}));
  EXPECT_THAT(must(this->journal->read_audit(0, 2)), ElementsAre("a", "b"));
  EXPECT_THAT(must(this->journal->read_audit(2, 9)), ElementsAre("c"));
}

TYPED_TEST(JournalContract, WritesNothingIfAnyTailIsWrong) {
  EXPECT_FALSE(this->journal->commit(
      this->lease,
      {.appends = {{kOne, {0, {"a"}}}, {kTwo, {5, {"b"}}}}, .feed = {{1, "x", "{}"}}}));
  EXPECT_TRUE(must(this->journal->read_entries(kOne, 0, 9)).empty());
  EXPECT_TRUE(must(this->journal->read_feed(0, 9)).empty());
}

TYPED_TEST(JournalContract, ReplacesAJournalOnlyWhileItIsProvisional) {
  const auto append = [&](const Append& entries) {
    return this->journal->commit(this->lease, {.appends = {{kOne, entries}}});
  };
  must(append({0, {"a", "b"}, /*provisional=*/true}));
  must(append({0, {}, /*provisional=*/true}));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 0, 9)), ElementsAre());
  must(append({0, {"b"}, /*provisional=*/true}));
  must(append({0, {"c"}, /*provisional=*/true}));
  must(append({1, {"d"}}));
  EXPECT_FALSE(append({0, {"e"}, /*provisional=*/true}));
  EXPECT_THAT(must(this->journal->read_entries(kOne, 0, 9)), ElementsAre("c", "d"));
}

TYPED_TEST(JournalContract, RefusesARepeatOfACommit) {
  Lease before = this->lease;
  must(this->journal->commit(this->lease, {.feed = {{1, "x", "{}"}}}));
  EXPECT_FALSE(this->journal->commit(before, {.feed = {{1, "x", "{}"}}}));
}

TYPED_TEST(JournalContract, LetsAStandbyInOnlyAfterReleaseAndThenFencesTheOldLeader) {
  const auto standby = this->store.connect();
  EXPECT_FALSE(must(standby->acquire({"standby"})));
  this->journal->release(this->lease);

  const Lease taken = must(standby->acquire({"standby", "unused"})).value();
  EXPECT_GT(taken.epoch, this->lease.epoch);
  EXPECT_EQ(taken.store, "first-store");
  EXPECT_FALSE(this->journal->commit(this->lease, {}));
  this->journal->release(this->lease);
  EXPECT_FALSE(must(this->journal->acquire({"leader"})));
}

TYPED_TEST(JournalContract, GivesAWipedOrRolledBackStoreANewId) {
  must(this->journal->commit(this->lease, {.summaries = {{kOne, "s"}}}));
  this->store.roll_back();
  EXPECT_FALSE(this->journal->commit(this->lease, {}));
  Lease next = must(this->journal->acquire({"leader", "second-store", this->lease})).value();
  EXPECT_EQ(next.store, "second-store");

  this->store.wipe();
  EXPECT_FALSE(this->journal->commit(next, {}));
  EXPECT_EQ(must(this->journal->acquire({"leader", "third-store", next}))->store, "third-store");
}

TEST(RedisJournal, RefusesANewerFormatByNameAndLeavesItUntouched) {
  RealRedis redis;
  redis.call({"HSET", "tunemq:meta", "format", "7"});
  EXPECT_THAT(redis.connect()->acquire({"leader", "s"}).failure().message, HasSubstr("format 7"));
  EXPECT_EQ(redis.call({"DBSIZE"}), Value(1));
  EXPECT_EQ(redis.call({"HLEN", "tunemq:meta"}), Value(1));
}

struct StoredJournal : JournalContract<RealRedis> {
  const std::string key = "tunemq:journal:one";
};

TEST_F(StoredJournal, GoesOnFromOneOfFormat2) {
  store.call({"XADD", key, "2-0", "event", "ab"});
  store.call({"HSET", "tunemq:experiments", "one", "plain"});
  must(journal->commit(lease, {.appends = {{kOne, {2, {"c"}}}}}));

  EXPECT_THAT(must(journal->read_entries(kOne, 1, 9)), ElementsAre("b", "c"));
  EXPECT_EQ(must(journal->read_summaries()).at(kOne), "plain");
}

TEST_F(StoredJournal, NamesTheEventsThatAreDamagedMisplacedOrMissing) {
  const auto failure_with = [&](const std::string& id, const std::string& frame) {
    store.call({"DEL", key});
    store.call({"XADD", key, "2-0", "z", compress(pack(2) + "ab")});
    store.call({"XADD", key, id, "z", frame});
    EXPECT_THAT(must(journal->read_entries(kOne, 0, 2)), ElementsAre("a", "b"));
    const Failure failure = journal->read_entries(kOne, 0, 9).failure();
    EXPECT_EQ(failure.code, FailureCode::invalid);
    return failure.message;
  };
  std::string flipped = compress(pack(4) + "cd");
  flipped[flipped.find("cd")] = 'b';
  EXPECT_THAT(failure_with("4-0", flipped), HasSubstr("event 3 and those up to 4 are damaged"));
  EXPECT_THAT(failure_with("3-0", compress(pack(4) + "cd")), HasSubstr("event 3 is damaged"));
  EXPECT_THAT(failure_with("5-0", compress(pack(5) + "de")), HasSubstr("event 3 is missing"));
}

TEST_F(StoredJournal, ExpiresOnlyWhileItIsProvisional) {
  must(journal->commit(lease, {.appends = {{kOne, {0, {"a"}, /*provisional=*/true}}}}));
  EXPECT_GT(store.call({"TTL", key}).as<std::int64_t>(), kProvisionalLife.count() * 0.9);
  must(journal->commit(lease, {.appends = {{kOne, {1, {"b"}}}}}));
  EXPECT_EQ(store.call({"TTL", key}), Value(-1));
}

TEST_F(StoredJournal, GivesFewerEventsWhenTheyAreLarge) {
  const std::vector large(20, pack(std::string(1'000'000, 'x')));
  must(journal->commit(lease, {.appends = {{kOne, {0, large}}}}));
  EXPECT_EQ(must(journal->read_entries(kOne, 0, 20)).size(), 9);
}

TEST_F(StoredJournal, ReadsAfterTheServerDroppedAnIdleConnection) {
  must(journal->read_summaries());
  store.call({"CLIENT", "KILL", "TYPE", "normal"});
  must(journal->read_summaries());
}

TEST_F(StoredJournal, IsAcquiredAndDeletedFromAtMaxmemory) {
  const std::vector<FeedRecord> feed(300, {.json = "{}"});
  must(journal->commit(lease, {.appends = {{kOne, {0, {"a"}}}}, .feed = feed}));
  MemoryCheck memory{store.address()};
  EXPECT_THAT(memory.run().warnings, ElementsAre());
  store.call({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_TRUE(memory.run().full);

  const auto next = store.connect();
  next->set_full(true);
  lease = must(next->acquire({"leader"})).value();
  must(next->commit(lease, {.deleted = {kOne}, .audit = {"deleted"}}));
  EXPECT_THAT(must(next->read_entries(kOne, 0, 9)), ElementsAre());
  EXPECT_EQ(must(next->read_feed(0, 300)).front().id, 201);
}

TEST(Compression, NoFlippedBitChangesWhatIsRead) {
  const std::string event =
      pack(Map{{"type", "trial_reported"}, {"metrics", Map{{"loss", 0.123}}}});
  const std::string frame = compress(event);
  ASSERT_EQ(decompress(frame), event);
  for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
    std::string flipped = frame;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_EQ(decompress(flipped).value_or(event), event) << bit;
  }
}

TEST(Compression, KeepsTheDictionaryThatStoredDataNeeds) {
  EXPECT_EQ(io::sha256(compression_dictionary()),
            "c64b5c8638953ecdeab42cf7a61377ad8c3f5c8e235022e2de40fa90cfd64f50");
}

TEST(RedisServer, SettingsThatCouldLoseResultsAreNamed) {
  RealRedis redis;
  EXPECT_THAT(check_settings(redis.address()), ElementsAre());
  redis.call({"CONFIG", "SET", "appendfsync", "everysec", "maxmemory-policy", "allkeys-lru"});
  EXPECT_THAT(check_settings(redis.address()),
              ElementsAre(HasSubstr("appendfsync always"), HasSubstr("noeviction")));
  redis.call({"ACL", "SETUSER", "default", "-xadd", "-config"});
  EXPECT_THAT(check_settings(redis.address()),
              ElementsAre(HasSubstr("does not show its"), HasSubstr("default user cannot write")));
  redis.call({"ACL", "SETUSER", "default", "-acl"});
  EXPECT_THAT(check_settings(redis.address()).back(), HasSubstr("+acl|dryrun"));
}

TEST(RedisServer, IsSeenToBeNearlyFullAndWithoutInfoToBeFull) {
  RealRedis redis;
  redis.call({"SETRANGE", "ballast", "40000000", "x"});
  const std::string info = redis.call({"INFO", "memory"}).as<std::string>();
  const std::int64_t used = std::stoll(info.substr(info.find("used_memory:") + 12));
  redis.call({"CONFIG", "SET", "maxmemory", std::to_string(used * 100 / 88)});
  MemoryCheck memory{redis.address()};
  EXPECT_THAT(memory.run().warnings, ElementsAre(HasSubstr("nearly full")));
  EXPECT_FALSE(memory.run().full);

  redis.call({"ACL", "SETUSER", "default", "-info"});
  EXPECT_THAT(memory.run().warnings, ElementsAre());
  redis.call({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_TRUE(memory.run().full);
}

}  // namespace
}  // namespace tunemq::broker
