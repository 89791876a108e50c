#include <fmt/format.h>

#include "schemas/base/limits.hpp"
#include "tests/agent/core/agent_fixture.hpp"

namespace tunemq::agent {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kAskForRate = R"({"suggest": "lr", "domain": {"uniform": [0, 1]}})";
constexpr const char* kOk = R"({"ok":true})";

TEST_F(Agent, AnswersAnAskFromTheProposalAndRecordsItOnce) {
  want("a").proposals = {{{"lr", 0.25}}};
  launch();

  EXPECT_EQ(request(kAskForRate), R"({"value":0.25})");
  EXPECT_EQ(request(R"json({"suggest": "lr", "domain": "uniform(0,1)"})json"), R"({"value":0.25})");

  const auto asked = records<WorkerAsked>();
  ASSERT_EQ(asked.size(), 1);
  EXPECT_EQ(asked[0].name, "lr");
  EXPECT_EQ(asked[0].value, Value(0.25));
  EXPECT_THAT(after(), IsEmpty());
}

TEST_F(Agent, AnswersADeclaredNameWithItsValueUnderAnyBroker) {
  assignment.broker_version.reset();
  want("a").params = {{"lr", 7}};
  launch();

  EXPECT_EQ(request(kAskForRate), R"({"value":7})");
  EXPECT_THAT(records<WorkerAsked>(), IsEmpty());
}

TEST_F(Agent, AnOlderBrokerIsSentNoRecordThatItCannotRead) {
  assignment.broker_version.reset();
  want("a");
  launch();

  for (const char* line : {kAskForRate, R"({"prune": true})", R"({"attrs": {"a": 1}})"}) {
    EXPECT_THAT(request(line), HasSubstr("upgrade the broker"));
  }
  EXPECT_THAT(exit().error->message, HasSubstr("upgrade the broker"));
  EXPECT_EQ(status().held.front().records.size(), 2);
}

TEST_F(Agent, ASecondDomainFailsTheTrialThoughItExitsWell) {
  want("a");
  launch();
  request(kAskForRate);

  EXPECT_THAT(request(R"({"suggest": "lr", "domain": [1, 2]})"), StartsWith(R"({"error":"lr: )"));
  EXPECT_THAT(after(), IsEmpty());
  EXPECT_THAT(after(kGrace), ElementsAre("end a with stacks"));
  const WorkerEnded ended = exit();
  EXPECT_EQ(ended.ending, Ending::failed);
  EXPECT_EQ(ended.error->type, "suggest");
}

TEST_F(Agent, ALineThatIsMeantAsARequestIsRefusedInJson) {
  want("a");
  launch();

  for (const char* line :
       {R"({"suggest": "lr"})", R"({"suggest": 1, "domain": [1]})", R"({"attrs": [1]})",
        R"({"prune": false})", R"({"prune": "x", "step": 1})", R"({ "attrs": {"a": )"}) {
    EXPECT_THAT(request(line), StartsWith(R"({"error":"bad line)")) << line;
  }
}

TEST_F(Agent, ATrialMayAskForAsManyParametersAsASpecMayHave) {
  want("a");
  launch();
  const auto ask = [this](std::size_t number) {
    return request(fmt::format(R"({{"suggest": "p{}", "domain": [1, 2]}})", number));
  };
  for (std::size_t number = 0; number < limits::kParameters; ++number) {
    ASSERT_THAT(ask(number), StartsWith(R"({"value")"));
  }

  EXPECT_THAT(ask(limits::kParameters), HasSubstr("1000 parameters at most"));
}

TEST_F(Agent, APrunedTrialIsStoppedWhateverItsExitStatus) {
  want("a");
  launch();

  EXPECT_EQ(request(R"({"prune": "too slow"})"), kOk);
  EXPECT_EQ(request(R"({"prune": "again"})"), kOk);
  EXPECT_THAT(report(1), ElementsAre("stop"));
  EXPECT_THAT(after(kGrace), ElementsAre("end a"));
  EXPECT_EQ(exit(Ending::failed).ending, Ending::stopped);
  const auto pruned = records<WorkerPruned>();
  ASSERT_EQ(pruned.size(), 1);
  EXPECT_EQ(pruned[0].reason, "too slow");
}

TEST_F(Agent, AFinalResultIsNotPrunedAfterwards) {
  want("a");
  launch();
  worker().on_report({.report = {Step{1}, {{"loss", 1}}}, .done = true}, ReportSource::socket, now);

  EXPECT_EQ(request(R"({"prune": true})"), kOk);
  EXPECT_THAT(records<WorkerPruned>(), IsEmpty());
}

TEST_F(Agent, AttributesAndAsksCountAfterAStopAndUnsentAttributesShareARecord) {
  want("a").verdict = Verdict::proceed;
  launch();
  report(1);
  wanted().verdict = Verdict::stop;
  send();
  EXPECT_THAT(report(2), ElementsAre("stop"));

  EXPECT_EQ(request(R"({"attrs": {"a": 1, "b": [2]}})"), kOk);
  request(kAskForRate);
  EXPECT_EQ(request(R"({"attrs": {"a": "x"}})"), kOk);

  EXPECT_EQ(records<WorkerAsked>().size(), 1);
  const auto attrs = records<WorkerSetAttrs>();
  ASSERT_EQ(attrs.size(), 1);
  EXPECT_EQ(attrs[0].attrs, (Map{{"a", "x"}, {"b", List{2}}}));
}

}  // namespace
}  // namespace tunemq::agent
