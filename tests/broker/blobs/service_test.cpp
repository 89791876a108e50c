#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>

#include "broker/blobs/blob_service.hpp"
#include "broker/blobs/task_queues.hpp"
#include "broker/blobs/write_pacer.hpp"
#include "io/blobs/blob_channel.hpp"
#include "io/blobs/blob_client.hpp"
#include "io/clock.hpp"
#include "io/files/files.hpp"
#include "io/files/hash.hpp"
#include "schemas/messages/blob_messages.hpp"
#include "schemas/messages/requests.hpp"
#include "schemas/messages/wire.hpp"
#include "tests/broker/blobs/pattern.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::broker {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr Seconds kPatience = 60s;
const std::string kAnyPort = "tcp://127.0.0.1:*";

bool eventually(const std::function<bool()>& condition) {
  const Seconds deadline = io::monotonic_time() + kPatience;
  while (!condition() && io::monotonic_time() < deadline) std::this_thread::sleep_for(5ms);
  return condition();
}

/// In KiB, from /proc/self/status.
std::int64_t peak_memory() {
  const std::string status = must(io::read_file("/proc/self/status"));
  return std::stoll(status.substr(status.find("VmHWM:") + 6));
}

/// A blob service, and in front of it a broker that knows only `hello`.
class Blobs : public testing::Test {
 protected:
  void SetUp() override { start(); }

  void start() {
    service.reset();
    options.store = path("store");
    options.addresses = {kAnyPort, "ipc://" + path("blobs")};
    service = must(BlobService::start(options));
    const std::string& tcp = service->addresses().front();
    const std::scoped_lock lock{mutex_};
    hello_ = {{"blobs", "tcp://*" + tcp.substr(tcp.rfind(':'))},
              {"local_blobs", service->addresses().back()}};
  }

  [[nodiscard]] std::string path(const std::string& name) const {
    return folder_.path() + "/" + name;
  }
  [[nodiscard]] std::string file_of(std::string_view content) const {
    std::string file = path(io::random_id());
    must(io::replace_file(file, content));
    return file;
  }
  std::string content_of(const BlobRef& blob) {
    must(client.download(blob, path("downloaded")));
    return must(io::read_file(path("downloaded")));
  }
  Result<Value> ask(const auto& request) const {
    io::BlobChannel channel{{local}, {}, kPatience, {}};
    channel.post(request);
    return decode<Value>(channel.take());
  }
  [[nodiscard]] bool has_drafts() const { return !fs::is_empty(path("store/.drafts")); }

 private:
  void greet(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::array items{listener_.pollable()};
      io::poll(items, 10ms);
      while (const auto message = listener_.receive()) {
        const std::scoped_lock lock{mutex_};
        listener_.send(message->peer, encode_reply(must(open_envelope(message->frame)).id, hello_));
      }
    }
  }

  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  io::Listener listener_ = must(io::Listener::open({}));
  std::mutex mutex_;
  Map hello_;

 protected:
  const std::string remote = must(listener_.bind(kAnyPort));
  const std::string local = must(listener_.bind("ipc://" + path("broker")));
  BlobService::Options options;
  std::optional<BlobService> service;
  io::BlobClient client{{remote}, {}, kPatience};
  std::jthread greeter{[this](const std::stop_token& stop) { greet(stop); }};
};

TEST_F(Blobs, ComeBackTheSameAtEverySize) {
  for (const std::int64_t size : {0L, 1L, kMiB, kMiB + 1, (5 * kMiB) - 1}) {
    const std::string bytes = pattern(size);
    const BlobRef blob = must(client.upload("e/1/blob", file_of(bytes)));
    EXPECT_EQ(blob.size, size);
    EXPECT_EQ(blob.sha256, io::sha256(bytes));
    EXPECT_TRUE(content_of(blob) == bytes) << size;
  }
  EXPECT_FALSE(has_drafts());
}

TEST_F(Blobs, ALargeOneMovesInBoundedMemory) {
  const std::string file = file_of("");
  fs::resize_file(file, 256 * kMiB);
  std::ofstream("/proc/self/clear_refs") << "5";
  const std::int64_t before = peak_memory();

  must(client.download(must(client.upload("large", file)), path("copy")));

  EXPECT_EQ(fs::file_size(path("copy")), 256 * kMiB);
  EXPECT_LT(peak_memory() - before, 96 * 1024);
}

TEST_F(Blobs, AnUploadSurvivesARestartOnAnotherPort) {
  const std::string bytes = pattern(12 * kMiB);
  bool restarted = false;
  io::BlobClient patient{{remote}, {}, kPatience, [&] {
                           if (has_drafts() && !std::exchange(restarted, true)) start();
                           return false;
                         }};
  const BlobRef blob = must(patient.upload("blob", file_of(bytes)));
  EXPECT_TRUE(restarted);
  EXPECT_TRUE(content_of(blob) == bytes);
}

TEST_F(Blobs, AreFoundPastAStandbyAndADeadBroker) {
  io::Listener standby = must(io::Listener::open({}));
  io::BlobClient several{
      {"ipc://" + path("dead"), must(standby.bind(kAnyPort)), remote}, {}, kPatience};
  must(several.write_log("log", 5, "text"));

  const io::LogPiece piece = must(client.read_log("log", 0));
  EXPECT_EQ(piece.offset, 5);
  EXPECT_EQ(piece.bytes, "text");
}

TEST_F(Blobs, CallsEndWhenPatienceDoesOrOnRequest) {
  const std::string dead = "ipc://" + path("dead");
  const Failure silent = io::BlobClient({dead}, {}, 100ms).read_log("log", 0).failure();
  EXPECT_EQ(silent.code, FailureCode::unreachable);
  EXPECT_THAT(silent.message, HasSubstr(dead));
  EXPECT_THAT(
      io::BlobClient({dead}, {}, 24h, [] { return true; }).read_log("log", 0).failure().message,
      HasSubstr("cancelled"));
}

TEST_F(Blobs, NeedAKeyOnTcpButNotOnAUnixSocket) {
  must(io::generate_keys(path("keys"), "client"));
  options.access = must(io::load_server_access(path("keys"), false));
  start();

  const Failure refusal = client.upload("blob", file_of("x")).failure();
  EXPECT_EQ(refusal.code, FailureCode::denied);
  EXPECT_THAT(refusal.message, HasSubstr("needs a key"));
  EXPECT_FALSE(io::exists(path("store/blob")));
  must(io::BlobClient({local}, {}, kPatience).upload("blob", file_of("x")));
}

TEST_F(Blobs, ADamagedOrMissingOneMakesNoFile) {
  const BlobRef blob = must(client.upload("blob", file_of("right")));
  must(io::replace_file(path("store/blob"), "wrong"));
  EXPECT_THAT(client.download(blob, path("copy")).failure().message, HasSubstr("is damaged"));
  must(io::remove_tree(path("store/blob")));
  EXPECT_EQ(client.download(blob, path("copy")).failure().code, FailureCode::not_found);
  EXPECT_FALSE(io::exists(path("copy")));
}

TEST_F(Blobs, BadRequestsAreRefusedAndStoreNothing) {
  const auto put = [&](const char* key, const std::string& hash, std::int64_t offset = 0) {
    return ask(blob_request::Put{"u", key, offset, Bytes{"x"}, hash}).failure().message;
  };
  EXPECT_THAT(put("blob", io::sha256("y")), HasSubstr("another hash"));
  EXPECT_THAT(put("shared/misnamed", io::sha256("x")), HasSubstr("another hash"));
  EXPECT_THAT(put("../blob", io::sha256("x")), HasSubstr("not a blob's key"));
  EXPECT_THAT(put("blob", io::sha256("x"), -1), HasSubstr("out of range"));
  EXPECT_THAT(ask(request::GetStatus{}).failure().message,
              HasSubstr("this is the broker's blob socket"));
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(path("store")), {}), 1);
}

TEST_F(Blobs, ARepeatedChunkIsHarmless) {
  const blob_request::Put first{"u", "blob", 0, Bytes{"ab"}};
  const blob_request::Put last{"u", "blob", 2, Bytes{"c"}, io::sha256("abc")};
  const auto progress = [](int received, bool stored) {
    return Value(Map{{"received", received}, {"stored", stored}});
  };
  EXPECT_EQ(must(ask(last)), progress(0, false));
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_EQ(must(ask(first)), progress(2, false));
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_EQ(must(ask(last)), progress(3, true));
  EXPECT_EQ(must(io::read_file(path("store/blob"))), "abc");
}

TEST_F(Blobs, AnAbandonedUploadIsCleanedUp) {
  options.upload_timeout = 50ms;
  start();
  must(ask(blob_request::Put{"u", "blob", 0, Bytes{"ab"}}));
  EXPECT_TRUE(eventually([&] { return !has_drafts(); }));
  EXPECT_FALSE(io::exists(path("store/blob")));
}

TEST_F(Blobs, ADiskThatTakesNoMoreIsNamedAndLosesNothing) {
  const BlobRef old = must(client.upload("blob", file_of("old")));
  const std::string large = file_of(pattern(4 * kMiB));
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{2 * kMiB, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &tight);
  const Result<BlobRef> refused = client.upload("blob", large);
  ::setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_EQ(refused.failure().code, FailureCode::system);
  EXPECT_THAT(refused.failure().message, HasSubstr("the broker cannot store blob in"));
  EXPECT_EQ(content_of(old), "old");
  EXPECT_FALSE(has_drafts());
  must(client.upload("blob", large));
}

TEST_F(Blobs, RemovalsTakeBlobsAndLogsAndSpareWhatComesAfter) {
  for (const char* key : {"experiments/1/a", "experiments/1/b", "experiments/2/a"}) {
    must(client.upload(key, file_of("x")));
  }
  must(client.write_log("experiments/2/log", 0, "text"));

  service->remove("experiments/2/a");
  service->remove("experiments/2/log");
  service->remove_experiment("experiments/1/");
  const BlobRef imported = must(client.upload("experiments/1/a", file_of("new")));

  EXPECT_TRUE(fs::is_empty(path("store/experiments/2")));
  EXPECT_FALSE(io::exists(path("store/experiments/1/b")));
  EXPECT_EQ(content_of(imported), "new");
}

TEST_F(Blobs, ALogThatArrivesAfterADeletionIsStoredOnlyIfTheExperimentComesBack) {
  for (const std::string prefix : {"experiments/gone/", "experiments/imported/"}) {
    must(client.write_log(prefix + "0/w/log", 0, "early"));
    service->remove_experiment(prefix);
    must(client.write_log(prefix + "0/w/log", 0, "late"));
  }
  service->set_experiments(BlobOwners{{"experiments/imported/", ""}});

  EXPECT_EQ(must(client.read_log("experiments/imported/0/w/log", 0)).bytes, "late");
  service.reset();
  EXPECT_FALSE(io::exists(path("store/experiments/gone")));
}

TEST_F(Blobs, AnExperimentWhoseFilesWereRemovedStoresNewOnes) {
  must(client.write_log("experiments/e/0/w/log", 0, "old"));
  service->remove_files("experiments/e/");
  must(client.write_log("experiments/e/1/w/log", 0, "new"));

  EXPECT_EQ(must(client.read_log("experiments/e/0/w/log", 0)).bytes, "");
  EXPECT_EQ(must(client.read_log("experiments/e/1/w/log", 0)).bytes, "new");
}

TEST_F(Blobs, TheNextBrokerEmptiesTheTrashThatOneLeft) {
  must(io::make_folders(path("store/.trash-1/0/w")));
  must(io::replace_file(path("store/.trash-1/0/w/log~0"), "text"));
  start();
  EXPECT_TRUE(eventually([&] { return !io::exists(path("store/.trash-1")); }));
}

TEST_F(Blobs, ThousandsOfSmallOnesTakeFewRequestsAndFewFiles) {
  std::vector<io::BatchItem> items;
  std::vector<std::string> logs;
  std::vector<BlobRef> blobs;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string text = std::to_string(trial);
    const std::string prefix = "experiments/e/" + text + "/w/";
    logs.push_back(prefix + "log");
    blobs.push_back({prefix + "artifacts", std::ssize(text), io::sha256(text)});
    if (trial == 7) continue;
    items.push_back({logs.back(), 0, "line " + text});
    items.push_back({blobs.back().key, std::nullopt, text});
  }
  must(client.write_batch(items));
  start();

  int requests = 0;
  for (std::size_t trial = 0; trial < logs.size(); ++requests) {
    for (const io::LogStart& log : must(client.read_logs(std::span(logs).subspan(trial)))) {
      EXPECT_EQ(log.pieces.empty() ? "" : log.pieces.front().bytes,
                trial == 7 ? "" : "line " + std::to_string(trial));
      ++trial;
    }
  }
  for (std::size_t trial = 0; trial < blobs.size(); ++requests) {
    for (const auto& bytes : must(client.read_blobs(std::span(blobs).subspan(trial)))) {
      EXPECT_EQ(bytes, trial == 7 ? std::nullopt : std::optional(std::to_string(trial)));
      ++trial;
    }
  }
  EXPECT_LT(requests, 100);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(path("store/experiments/e")), {}), 6);
}

TEST_F(Blobs, ABatchNamesABlobThatIsDamaged) {
  std::array blobs{must(client.upload("experiments/e/0/w/artifacts", file_of("right")))};
  must(client.upload(blobs[0].key, file_of("wrong")));
  EXPECT_THAT(client.read_blobs(blobs).failure().message, HasSubstr("0/w/artifacts is damaged"));
  EXPECT_THAT(
      ask(blob_request::PutMany{{{"blob", {}, Bytes{"x"}, io::sha256("y")}}}).failure().message,
      HasSubstr("another hash"));
}

TEST_F(Blobs, ADamagedSharedOneIsReplacedWhenItIsSentAgain) {
  const BlobRef small = must(client.upload_shared(file_of("right")));
  must(io::replace_file(path("store/" + small.key), "wrong"));
  must(client.upload_shared(file_of("right")));
  EXPECT_EQ(content_of(small), "right");

  fs::resize_file(path("store/" + small.key), 33 * kMiB);
  must(ask(blob_request::Find{small.key}));
  EXPECT_TRUE(eventually([&] { return !io::exists(path("store/" + small.key)); }));
}

TEST_F(Blobs, ASweepSparesWhatIsReferencedNewOrJustAskedFor) {
  std::map<std::string, std::string> keys;
  for (const std::string name : {"garbage", "referenced", "asked for", "new"}) {
    keys[name] = must(client.upload_shared(file_of(name))).key;
    if (name == "new") continue;
    fs::last_write_time(path("store/" + keys[name]), fs::file_time_type::clock::now() - 2h);
  }
  EXPECT_EQ(must(client.upload_shared(file_of("asked for"))).size, 9);

  service->sweep_shared({keys["referenced"]});
  service.reset();

  for (const auto& [name, key] : keys) {
    EXPECT_EQ(io::exists(path("store/" + key)), name != "garbage") << name;
  }
}

TEST(WritePacer, LetsEachObjectBeWrittenOnceASecond) {
  WritePacer pacer;
  const Seconds start = io::monotonic_time();
  pacer.wait_for_turn("log");
  EXPECT_TRUE(pacer.try_take_turn("other"));
  pacer.wait_for_turn("log");
  EXPECT_GE(io::monotonic_time() - start, 1s);
}

TEST(TaskQueues, KeepOrderWithinOneAndLetOthersPass) {
  std::promise<void> small_write;
  std::vector<int> order;
  {
    TaskQueues queues{2};
    queues.add("large", [&] { small_write.get_future().wait(); });
    for (int chunk = 0; chunk < 3; ++chunk)
      queues.add("large", [&, chunk] { order.push_back(chunk); });
    queues.add("small", [&] {
      order.push_back(-1);
      small_write.set_value();
    });
  }
  EXPECT_THAT(order, testing::ElementsAre(-1, 0, 1, 2));
}

}  // namespace
}  // namespace tunemq::broker
