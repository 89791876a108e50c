/// What every BlobStore must do. It runs on S3 too where TUNEMQ_TEST_BUCKET names a bucket.
#include <gmock/gmock.h>

#include "broker/blobs/logs.hpp"
#include "io/clock.hpp"
#include "tests/broker/blobs/any_store.hpp"
#include "tests/broker/blobs/pattern.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class Store : public AnyStore {
 protected:
  void put(const std::string& key, std::string_view bytes) const {
    const auto writer = must(store->create(key));
    for (std::size_t done = 0; done < bytes.size(); done += kMiB) {
      must(writer->append(bytes.substr(done, kMiB)));
    }
    must(writer->commit());
  }

  [[nodiscard]] std::vector<std::string> keys(const std::string& prefix) const {
    std::vector<std::string> found;
    for (const BlobStore::Entry& entry : must(store->list(prefix))) found.push_back(entry.key);
    return found;
  }

  /// The log's unbroken runs of bytes, by offset.
  [[nodiscard]] std::map<std::int64_t, std::string> runs_of(const std::string& key) const {
    std::map<std::int64_t, std::string> runs;
    for (std::int64_t offset = 0;;) {
      const auto piece = must(read_log(*store, key, offset));
      if (piece.data.data.empty()) return runs;
      const bool continues = !runs.empty() && piece.offset == offset;
      runs[continues ? runs.rbegin()->first : piece.offset] += piece.data.data;
      offset = piece.offset + std::ssize(piece.data.data);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Any, Store, testing::ValuesIn(kinds_of_store()),
                         [](const auto& kind) { return kind.param; });

TEST_P(Store, ReadsAnyRangeOfWhatWasCommitted) {
  put("a/b", "old");
  put("a/b", "0123456789");
  put("empty", "");

  EXPECT_EQ(must(store->read("a/b", 2, 3)), "234");
  EXPECT_EQ(must(store->read("a/b", 8, 100)), "89");
  EXPECT_EQ(must(store->read("a/b", 10, 100)), "");
  EXPECT_EQ(must(store->read("empty", 0, 100)), "");
  EXPECT_EQ(must(must(open_blob_store(location))->read("a/b", 0, 100)), "0123456789");
}

TEST_P(Store, HoldsABlobOfSeveralParts) {
  const std::string bytes = pattern((17 * kMiB) + 5);
  put("large", bytes);
  EXPECT_TRUE(must(store->read("large", 0, 20 * kMiB)) == bytes);
}

TEST_P(Store, ShowsNothingOfAnUnfinishedBlob) {
  put("a/kept", "old");
  for (const char* key : {"a/kept", "a/new"}) {
    const auto writer = must(store->create(key));
    must(writer->append(pattern(9 * kMiB)));
    EXPECT_THAT(keys("a/"), ElementsAre("a/kept"));
  }
  EXPECT_EQ(must(store->read("a/kept", 0, 100)), "old");
  EXPECT_EQ(store->read("a/new", 0, 1).failure().code, FailureCode::not_found);
  EXPECT_EQ(store->touch("a/new").failure().code, FailureCode::not_found);
}

TEST_P(Store, RemovesOnlyOldDrafts) {
  const auto live = must(store->create("live"));
  const auto dead = must(store->create("dead"));
  must(live->append(pattern(9 * kMiB)));
  must(dead->append(pattern(9 * kMiB)));

  must(store->remove_unfinished_uploads(io::unix_time() - 1h));
  must(live->commit());
  must(store->remove_unfinished_uploads(io::unix_time() + 1h));
  EXPECT_FALSE(dead->commit());
}

TEST_P(Store, ListsOneLevelWithSizesAndTimes) {
  for (const char* key : {"a/x2", "a/x1", "a/y", "a/x/deeper", "ab/x"}) put(key, "abc");
  must(store->touch("a/x1"));

  EXPECT_THAT(keys("a/x"), ElementsAre("a/x1", "a/x2"));
  EXPECT_THAT(keys("none/"), IsEmpty());
  const BlobStore::Entry entry = must(store->list("a/")).front();
  EXPECT_EQ(entry.size, 3);
  EXPECT_NEAR(entry.modified.count(), io::unix_time().count(), 600);
  EXPECT_EQ(must(store->read("a/x1", 0, 100)), "abc");
}

TEST_P(Store, ListsMoreThanOnePage) {
  for (int number = 0; number < 1005; ++number) {
    must(store->extend("many/" + std::to_string(number), 0, "x"));
  }
  EXPECT_EQ(keys("many/").size(), 1005);
  must(store->remove_prefix("many/"));
  EXPECT_THAT(keys("many/"), IsEmpty());
}

TEST_P(Store, RemovesByKeyAndByPrefix) {
  for (const char* key : {"e/1/a", "e/1/deep/b", "e/10/a", "e/10/b"}) put(key, "x");
  for (int repeat = 0; repeat < 2; ++repeat) {
    must(store->remove_prefix("e/1/"));
    must(store->remove("e/10/b"));
  }
  EXPECT_THAT(keys("e/1/"), IsEmpty());
  EXPECT_THAT(keys("e/1/deep/"), IsEmpty());
  EXPECT_THAT(keys("e/10/"), ElementsAre("e/10/a"));
}

TEST_P(Store, RefusesKeysThatCouldLeaveIt) {
  using namespace std::string_literals;
  for (const std::string& key : {""s, "/a"s, "../a"s, "a/../b"s, "a//b"s, ".drafts/a"s, "a?b"s,
                                 "a\0b"s, std::string(513, 'a')}) {
    for (const Failure& failure :
         {store->create(key).failure(), store->extend(key, 0, "x").failure(),
          store->read(key, 0, 1).failure(), store->touch(key).failure(), store->list(key).failure(),
          store->remove(key).failure(), store->remove_prefix(key + "/").failure()}) {
      EXPECT_THAT(failure.message, testing::HasSubstr("is not a blob's key")) << key;
    }
  }
}

TEST_P(Store, LogsTakeRepeatsAndGaps) {
  EXPECT_THAT(runs_of("w/log"), IsEmpty());
  must(write_log(*store, "w/log", 0, "one "));
  must(write_log(*store, "w/log", 0, "one "));
  must(write_log(*store, "w/log", 2, "e two"));
  must(write_log(*store, "w/log", 100, "far"));
  must(write_log(*store, "w/log", 0, "one "));

  EXPECT_THAT(runs_of("w/log"), ElementsAre(Pair(0, "one two"), Pair(100, "far")));
  EXPECT_EQ(must(read_log(*store, "w/log", 4)).data.data, "two");
  must(remove_log(*store, "w/log"));
  EXPECT_THAT(keys("w/"), IsEmpty());
}

TEST_P(Store, LongLogsKeepTheirHeadAndTail) {
  const std::string text = pattern(7 * kMiB);
  constexpr std::size_t kWrite = 700'001;
  for (std::size_t done = 0; done < text.size(); done += kWrite) {
    must(write_log(*store, "log", static_cast<std::int64_t>(done), text.substr(done, kWrite)));
  }
  const auto runs = runs_of("log");
  ASSERT_EQ(runs.size(), 2);
  const auto& [tail_start, tail] = *runs.rbegin();
  EXPECT_GE(runs.at(0).size(), kLogHeadBytes);
  EXPECT_GE(tail.size(), kLogTailBytes);
  EXPECT_EQ(tail_start + tail.size(), text.size());
  EXPECT_LT(runs.at(0).size() + tail.size(), kLogHeadBytes + kLogTailBytes + (kMiB / 2));
  for (const auto& [offset, bytes] : runs) EXPECT_TRUE(text.substr(offset, bytes.size()) == bytes);
}

TEST_P(Store, AJobsStandardOutputIsKeptWhole) {
  const std::string text = pattern(6 * kMiB);
  must(write_log(*store, "w/stdout", 0, text));
  EXPECT_TRUE(runs_of("w/stdout").at(0) == text);
}

TEST_P(Store, LogsFullOfGapsStayFewBlobs) {
  for (std::int64_t line = 0; line < 80; ++line) must(write_log(*store, "log", 10 * line, "x"));
  EXPECT_EQ(keys("log").size(), 64);
  EXPECT_EQ(must(read_log(*store, "log", 790)).data.data, "x");
}

}  // namespace
}  // namespace tunemq::broker
