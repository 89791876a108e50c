/// Small logs and artifacts in packs.
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "broker/blobs/logs.hpp"
#include "broker/blobs/packs/packing_store.hpp"
#include "tests/broker/blobs/any_store.hpp"
#include "tests/broker/blobs/pattern.hpp"

namespace tunemq::broker {
namespace {

class Packs : public AnyStore {
 protected:
  static std::string key(std::size_t trial, const std::string& file) {
    return "experiments/e/" + std::to_string(trial) + "/w/" + file;
  }
  [[nodiscard]] std::vector<BlobStore::Entry> packs() const {
    return must(store->list("experiments/e/packs-0/"));
  }

  /// Reads a log that has no gap, both piece by piece and as a batch does.
  static std::string log_in(PackingStore& broker, const std::string& log) {
    std::string text;
    while (true) {
      const auto piece = must(broker.read_log(log, std::ssize(text)));
      EXPECT_EQ(piece.offset, text.size());
      if (piece.data.data.empty()) break;
      text += piece.data.data;
    }
    std::string batched;
    const auto reply = must(broker.read_logs({&log, 1}));
    for (const auto& piece : reply.logs.at(0).pieces) batched += piece.data.data;
    EXPECT_TRUE(batched == text) << log;
    return text;
  }

  /// Changes the only pack as a fault would.
  void damage(const std::function<void(std::string&)>& change) const {
    ASSERT_EQ(packs().size(), 1);
    std::string bytes = must(store->read(packs()[0].key, 0, kMiB));
    change(bytes);
    must(put_blob(*store, packs()[0].key, bytes));
  }

  void write_three_logs() {
    std::vector<blob_request::PutMany::Item> items;
    for (const char* text : {"zero\n", "one\n", "two\n"}) {
      items.push_back({key(items.size(), "log"), 0, Bytes{text}});
    }
    must(leader.put_many(items));
  }

  PackingStore leader{must(open_blob_store(location))};
  PackingStore standby{must(open_blob_store(location))};
};

INSTANTIATE_TEST_SUITE_P(Any, Packs, testing::ValuesIn(kinds_of_store()),
                         [](const auto& kind) { return kind.param; });

TEST_P(Packs, TwoBrokersAgreeOnLogsWhoeverTookEachPiece) {
  const std::string text = pattern(kMiB);
  std::mt19937 random{7};
  std::array<std::size_t, 12> lengths{};
  for (int write = 0; write < 120; ++write) {
    const std::size_t trial = random() % lengths.size();
    const std::size_t start = lengths[trial] - std::min<std::size_t>(lengths[trial], random() % 3);
    const std::size_t size = random() % (trial == 0 ? 9000 : 300);
    must((random() % 2 == 0 ? leader : standby)
             .write_log(key(trial, "log"), static_cast<std::int64_t>(start),
                        text.substr(start, size)));
    lengths[trial] = std::max(lengths[trial], start + size);
  }
  ASSERT_GT(lengths[0], kMaxPackedBytes);
  for (std::size_t trial = 0; trial < lengths.size(); ++trial) {
    EXPECT_TRUE(log_in(leader, key(trial, "log")) == text.substr(0, lengths[trial])) << trial;
    EXPECT_TRUE(log_in(standby, key(trial, "log")) == text.substr(0, lengths[trial])) << trial;
  }
  EXPECT_LE(packs().size(), 8);
}

TEST_P(Packs, LoseNothingWhenThreadsOfTwoBrokersWriteAtOnce) {
  constexpr std::size_t kThreads = 8;
  constexpr std::size_t kTrials = 160;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (std::size_t first = 0; first < kThreads; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t trial = first; trial < kTrials;) {
        const Result<> stored = put_blob(first % 2 == 0 ? leader : standby, key(trial, "artifacts"),
                                         std::to_string(trial));
        ASSERT_TRUE(stored || stored.failure().code == FailureCode::unreachable);
        if (stored) trial += kThreads;
      }
    });
  }
  threads.clear();
  for (std::size_t trial = 0; trial < kTrials; ++trial) {
    EXPECT_EQ(must(leader.read(key(trial, "artifacts"), 0, 9)), std::to_string(trial));
  }
}

TEST_P(Packs, KeepAGapInALog) {
  must(leader.write_log(key(0, "log"), 0, "head"));
  must(leader.write_log(key(0, "log"), 100, "tail"));
  EXPECT_EQ(must(standby.read_log(key(0, "log"), 1)).data.data, "ead");
  const auto piece = must(standby.read_log(key(0, "log"), 4));
  EXPECT_EQ(piece.offset, 100);
  EXPECT_EQ(piece.data.data, "tail");
}

TEST_P(Packs, GiveWayToWhatEarlierReleasesStored) {
  must(write_log(*store, key(0, "log"), 0, "old "));
  must(put_blob(*store, key(0, "artifacts"), "files"));
  EXPECT_EQ(log_in(leader, key(0, "log")), "old ");

  must(leader.write_log(key(0, "log"), 4, "and new"));
  EXPECT_EQ(log_in(leader, key(0, "log")), "old and new");
  EXPECT_EQ(must(leader.read(key(0, "artifacts"), 0, 9)), "files");
}

TEST_P(Packs, GiveTheLatestBlobOfAKeyAtAnySize) {
  for (const std::int64_t size : {5L, 0L, kMaxPackedBytes + 1, kMaxPackedBytes, 3L}) {
    must(put_blob(leader, key(0, "artifacts"), pattern(size)));
    EXPECT_TRUE(must(standby.read(key(0, "artifacts"), 0, kMiB)) == pattern(size)) << size;
  }
}

TEST_P(Packs, RemoveOneKeyAndKeepItsNeighbours) {
  write_three_logs();
  must(standby.remove(key(1, "log")));
  EXPECT_EQ(log_in(leader, key(1, "log")), "");
  EXPECT_EQ(log_in(leader, key(2, "log")), "two\n");
  for (const std::size_t trial : {0, 2}) must(leader.remove(key(trial, "log")));
  EXPECT_TRUE(packs().empty());
}

TEST_P(Packs, GoOnAfterARecordThatWasCutShort) {
  write_three_logs();
  damage([](std::string& pack) { pack.resize(pack.size() - 3); });
  must(standby.write_log(key(3, "log"), 0, "three\n"));

  EXPECT_EQ(log_in(leader, key(1, "log")), "one\n");
  EXPECT_EQ(log_in(leader, key(2, "log")), "");
  EXPECT_EQ(log_in(leader, key(3, "log")), "three\n");
}

TEST_P(Packs, LoseOnlyTheRecordWhoseHeaderIsDamaged) {
  write_three_logs();
  damage([](std::string& pack) { pack[pack.find("1/w/log")] = '0'; });

  EXPECT_EQ(log_in(standby, key(0, "log")), "zero\n");
  EXPECT_EQ(log_in(standby, key(1, "log")), "");
  EXPECT_EQ(log_in(standby, key(2, "log")), "two\n");
}

}  // namespace
}  // namespace tunemq::broker
