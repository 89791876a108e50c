/// How calls behave when brokers are slow, silent or restarting. The test plays the broker.

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "io/files/files.hpp"
#include "io/net/socket.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/messages/wire.hpp"
#include "tests/support/printers.hpp"
#include "tunemq/client.hpp"

namespace tunemq {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Empty for no reply.
using Answer = std::optional<Result<Value>>;

class ScriptedBroker {
 public:
  explicit ScriptedBroker(std::function<Answer(const Envelope&)> script)
      : address_(must(listener_.bind("ipc://" + folder_.path() + "/broker"))),
        script_(std::move(script)),
        thread_([this](const std::stop_token& stop) {
          while (!stop.stop_requested()) serve();
        }) {}

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  void serve() {
    std::array items{listener_.pollable()};
    io::poll(items, 20ms);
    while (const auto message = listener_.receive()) {
      const Envelope request = must(open_envelope(message->frame));
      if (Answer answer = script_(request)) {
        listener_.send(message->peer, encode_reply(request.id, *std::move(answer)));
      }
    }
  }

  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  io::Listener listener_ = must(io::Listener::open({}));
  std::string address_;
  std::function<Answer(const Envelope&)> script_;
  std::jthread thread_;
};

Answer ok(Map fields = {}) { return Value{std::move(fields)}; }
Answer silence(const Envelope& /*request*/) { return std::nullopt; }

TEST(Session, SendsAForgottenRequestAgainUnderTheSameKey) {
  std::vector<Value> keys;
  {
    const ScriptedBroker broker{[&](const Envelope& request) -> Answer {
      if (request.type != "add_trials") return ok();
      keys.push_back(request.message.root().find("key")->tree());
      return keys.size() == 1 ? std::nullopt : ok({{"trials", List{4}}});
    }};
    EXPECT_THAT(Client{broker.address()}.experiment().add_trials({{{"x", 1}}}), ElementsAre(4));
  }
  ASSERT_GE(keys.size(), 2U);
  EXPECT_EQ(keys.front(), keys.back());
  EXPECT_NE(keys.front(), Value(""));
}

TEST(Session, PassesOverASilentStandbyAndStaysWithTheLeader) {
  std::atomic<int> drains_at_standby = 0;
  const ScriptedBroker standby{[&](const Envelope& request) {
    if (request.type == "drain") ++drains_at_standby;
    return silence(request);
  }};
  const ScriptedBroker leader{[](const Envelope& /*request*/) { return ok({{"store", "s1"}}); }};
  const Client client{standby.address() + "," + leader.address()};

  EXPECT_EQ(client.hello().store, "s1");
  client.drain("a");
  EXPECT_EQ(drains_at_standby, 0);
}

TEST(Session, PassesOverAStandbyThatSaysSoAndReportsNoOutage) {
  std::atomic<int> refusals = 0;
  const ScriptedBroker standby{[&](const Envelope& /*request*/) -> Answer {
    ++refusals;
    return Failure{FailureCode::unreachable, "standing by for another broker"};
  }};
  const ScriptedBroker leader{[](const Envelope& /*request*/) { return ok({{"store", "s1"}}); }};
  std::vector<bool> changes;
  const Client client{standby.address() + "," + leader.address(),
                      {.on_connection = [&](bool up) { changes.push_back(up); }}};

  EXPECT_EQ(client.hello().store, "s1");
  EXPECT_GE(refusals, 1);
  EXPECT_THAT(changes, testing::IsEmpty());
}

TEST(Session, AStopTokenEndsOnlyTheCallsOfItsOwnHandle) {
  std::stop_source source;
  const ScriptedBroker broker{[&](const Envelope& request) {
    if (request.type != "events") return ok({{"store", "s1"}});
    source.request_stop();
    return silence(request);
  }};
  const Client client{broker.address()};
  auto events = client.experiment().with_stop_token(source.get_token()).events();

  EXPECT_THROW(events.next(), CancelledError);
  EXPECT_EQ(client.hello().store, "s1");
  EXPECT_THROW(Client(broker.address(), {.stop_token = source.get_token()}).drain("a"),
               CancelledError);
}

TEST(Session, TakesItsAddressFromTheEnvironment) {
  const ScriptedBroker broker{
      [](const Envelope& /*request*/) { return ok({{"store", "s1"}, {"last_result", 7}}); }};

  ::setenv("TUNEMQ_BROKER", broker.address().c_str(), 1);
  EXPECT_EQ(Client().feed_end().after, 7);
  ::unsetenv("TUNEMQ_BROKER");
  EXPECT_THAT([] { Client(); }, ThrowsMessage<InvalidError>(HasSubstr("set TUNEMQ_BROKER")));
}

TEST(Session, WaitsOutABrokerWhoseStoreIsAway) {
  int refusals = 2;
  const ScriptedBroker broker{[&](const Envelope& /*request*/) -> Answer {
    if (refusals-- > 0) return Failure{FailureCode::unreachable, "Redis is away"};
    return ok({{"store", "s1"}});
  }};
  std::vector<bool> changes;
  const Client client{broker.address(), {.on_connection = [&](bool up) { changes.push_back(up); }}};

  EXPECT_EQ(client.hello().store, "s1");
  EXPECT_THAT(changes, ElementsAre(false, true));
}

TEST(Session, GivesUpOnSilenceAndOnARequestThatNeverEnds) {
  const ScriptedBroker silent{silence};
  const ScriptedBroker stuck{
      [](const Envelope& request) { return request.type == "hello" ? ok() : std::nullopt; }};

  EXPECT_THAT([&] { Client(silent.address(), {.patience = 300ms}).drain("a"); },
              ThrowsMessage<UnreachableError>(HasSubstr("no broker answered at ipc://")));
  EXPECT_THAT([&] { Client(stuck.address(), {.deadline = 300ms}).drain("a"); },
              ThrowsMessage<UnreachableError>(HasSubstr("did not finish the request")));
  EXPECT_THAT([&] { Client(silent.address(), {.cancelled = [] { return true; }}).drain("a"); },
              ThrowsMessage<UnreachableError>(HasSubstr("cancelled")));
}

TEST(Session, TheFeedCountsWhatItMissedAndKnowsItsStore) {
  const ScriptedBroker broker{[](const Envelope& request) {
    if (request.type == "hello") return ok({{"store", "s1"}});
    return ok(
        {{"records",
          List{
              R"({"id":8,"type":"trial_finished","experiment":"e",
                                    "trial":{"trial":3,"metrics":{"loss":null,"acc":1}}})",
              R"({"id":9,"type":"experiment_finished","experiment":"e","time":5,"owner":"ann"})"}}});
  }};
  const Client client{broker.address()};

  const auto records = client.read_results({.after = 2});
  ASSERT_EQ(records.size(), 2U);
  EXPECT_EQ(records[0].missed, 5);
  EXPECT_EQ(records[0].trial->metrics, (Metrics{{"acc", 1}}));
  EXPECT_EQ(records[1].missed, 0);
  EXPECT_EQ(records[1].time, Seconds{5});
  EXPECT_EQ(records[1].owner, "ann");
  EXPECT_EQ(records[1].cursor.after, 9);
  EXPECT_EQ(records[1].cursor.store, "s1");
  EXPECT_THROW(std::ignore = client.read_results({2, "s0"}), NotFoundError);
}

TEST(RerunCommand, SetsVariablesOnlyWhereTheCommandLineLacksParameters) {
  const TrialRecord trial{.trial = 7, .params = {{"opt.lr", 0.5}, {"tag", "a b"}}, .seed = 42};
  const auto rerun = [&](const char* command) {
    const Map params{{"opt.lr", List{0.5, 1.0}}, {"tag", List{"a b", "c"}}};
    const Spec spec = make_spec({{"command", command}, {"params", params}, {"workdir", "/w/x"}});
    return rerun_command(spec, trial, "/w");
  };

  EXPECT_THAT(rerun("./t {args} {seed}"),
              testing::AllOf(testing::StartsWith("cd x && "),
                             testing::EndsWith("TUNEMQ_SEED=42 ./t --opt.lr=0.5 '--tag=a b' 42")));
  EXPECT_THAT(rerun("./t {params_file}"), testing::MatchesRegex("tunemq try --name .+ --trial 7"));
  EXPECT_THAT(rerun("./t {tag}"), testing::EndsWith("PARAM_opt_lr=0.5 PARAM_tag='a b' ./t 'a b'"));
}

}  // namespace
}  // namespace tunemq
