/// The library against a real broker and Redis.

#include "tunemq/client.hpp"

#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "client/local_broker.hpp"
#include "io/files/files.hpp"
#include "tests/support/printers.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;

class ClientTest : public testing::Test {
 protected:
  /// An experiment with no command, whose trials the test evaluates.
  [[nodiscard]] static Spec study(const Map& more = {}) {
    Map keys{{"name", "study"},
             {"minimize", "loss"},
             {"search", "grid"},
             {"params", Map{{"x", List{1, 2, 3, 4, 5, 6}}}}};
    for (const auto& [key, value] : more) keys.set(key, value);
    return make_spec(keys);
  }

  static void tell_all(const Experiment& experiment) {
    while (const auto trial = experiment.ask()) {
      experiment.tell(trial->trial, {{"loss", *trial->params.at("x").number()}});
    }
  }

  static std::string program() {
    const std::string own = io::own_program();
    return own.substr(0, own.rfind('/')) + "/tunemq";
  }

  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  LocalBroker broker_ = must(LocalBroker::open(folder_.path(), program(), true));
  Client client_{broker_.address()};
};

TEST_F(ClientTest, ThreadsShareAStudyAndItsEventsHaveNoGap) {
  const Experiment experiment = client_.submit(study());
  const std::jthread first{tell_all, experiment};
  const std::jthread second{tell_all, experiment};

  std::int64_t seq = 0;
  for (const Event& event : experiment.events()) EXPECT_EQ(event.seq, ++seq);

  EXPECT_EQ(experiment.wait().seq, seq);
  EXPECT_EQ(experiment.best()->params, (Params{{"x", 1}}));
  std::multiset<double> scores;
  for (const TrialRecord& trial : experiment.trials()) scores.insert(trial.score.value_or(-1));
  EXPECT_THAT(scores, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ClientTest, AskedTrialsAreStoppedEarlyOrFailed) {
  const Experiment experiment =
      client_.submit(study({{"early_stopping", Map{{"method", "asha"}, {"max_step", 9}}}}));
  std::vector<Verdict> verdicts;
  for (const double loss : {1, 2, 3, 4, 5}) {
    verdicts.push_back(experiment.report(experiment.ask()->trial, Step{1}, {{"loss", loss}}));
  }
  experiment.tell(0);
  experiment.fail(experiment.ask()->trial, {.kind = ErrorKind::exception, .message = "no data"});

  EXPECT_EQ(verdicts.front(), Verdict::proceed);
  EXPECT_EQ(verdicts.back(), Verdict::stop);
  EXPECT_EQ(experiment.best()->score, 1);
  EXPECT_EQ(experiment.trial(4).record.state, TrialState::pruned);
  EXPECT_EQ(experiment.errors().at(0).error.message, "no data");
}

TEST_F(ClientTest, AddedParameterSetsComeFirst) {
  const Experiment experiment = client_.submit(study());

  EXPECT_THAT(experiment.add_trials({{{"x", 5}}}), ElementsAre(0));
  EXPECT_EQ(experiment.ask()->params, (Params{{"x", 5}}));
  EXPECT_THROW(experiment.add_trials({{{"y", 5}}}), InvalidError);
}

TEST_F(ClientTest, AHandleStaysWithItsExperimentAndNotWithTheName) {
  const Experiment old = client_.submit(study());
  EXPECT_FALSE(old.resumed());
  EXPECT_TRUE(client_.submit(study()).resumed());
  EXPECT_THROW(client_.submit(study({{"minimize", "other"}})), ConflictError);
  EXPECT_EQ(old.wait(Seconds{0.05}).state, ExperimentState::running);

  const Experiment fresh = client_.submit(study(), {.fresh = true});
  EXPECT_NE(old.status().name, "study");
  EXPECT_EQ(client_.experiment("study").id(), fresh.id());
  old.remove();
  EXPECT_THROW(std::ignore = old.status(), NotFoundError);
  EXPECT_NO_THROW(old.remove());
}

}  // namespace
}  // namespace tunemq
