/// The library against a real broker and Redis.

#include "tunemq/client.hpp"

#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "client/holders.hpp"
#include "client/local_broker.hpp"
#include "client/session.hpp"
#include "io/files/files.hpp"
#include "io/process/process.hpp"
#include "tests/client/work_folder.hpp"

namespace tunemq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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

  io::TemporaryFolder folder_ = must(io::TemporaryFolder::make());
  LocalBroker broker_ = must(LocalBroker::open(folder_.path(), tunemq_program(), true));
  Client client_{broker_.address()};
};

TEST_F(ClientTest, ThreadsShareAStudyAndItsEventsHaveNoGap) {
  const Experiment experiment = client_.submit(study());
  const std::jthread first{tell_all, experiment};
  const std::jthread second{tell_all, experiment};

  std::int64_t seq = 0;
  std::multiset<double> scores;
  for (const Event& event : experiment.events()) {
    EXPECT_EQ(event.seq, ++seq);
    if (event.trial) scores.insert(event.trial->score.value_or(-1));
  }

  EXPECT_EQ(experiment.wait().seq, seq);
  EXPECT_EQ(experiment.best()->params, (Params{{"x", 1}}));
  EXPECT_EQ(experiment.recommended()->params, (Params{{"x", 1}}));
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

TEST_F(ClientTest, AnAmendedStudyRunsOnlyWhatIsNewAndKeepsEachRevision) {
  tell_all(client_.submit(study({{"params", Map{{"x", List{2, 3}}}}})));
  const Spec wider = study({{"params", Map{{"x", List{1, 2, 3}}}}});
  EXPECT_THROW(client_.submit(wider), ConflictError);

  const Experiment experiment = client_.submit(wider, {.amend = true});
  tell_all(experiment);

  std::vector<Params> latest;
  for (const TrialRecord& trial : experiment.trials_where({.revision = 2}))
    latest.push_back(trial.params);
  EXPECT_THAT(latest, ElementsAre(Params{{"x", 1}}));
  EXPECT_EQ(std::get<Choice>(experiment.spec(1).params[0].domain).values, (List{2, 3}));
  std::vector<double> means;
  for (const SetRecord& set : experiment.sets()) means.push_back(set.mean.value_or(-1));
  EXPECT_THAT(means, ElementsAre(2, 3, 1));
}

TEST_F(ClientTest, ATrialAsksForParametersAttachesNotesAndIsPruned) {
  const Experiment experiment = client_.submit(study({{"search", "random"}}));
  const TrialNumber trial = experiment.ask()->trial;

  const Value rate = experiment.suggest(trial, "lr", "loguniform(1e-5,0.1)");
  EXPECT_EQ(experiment.suggest(trial, "lr", Map{{"loguniform", List{1e-5, 0.1}}}), rate);
  experiment.set_attrs(trial, {{"note", "slow"}});
  experiment.prune(trial, "too slow");

  const TrialRecord record = experiment.trial(trial).record;
  EXPECT_EQ(record.params.at("lr"), rate);
  EXPECT_EQ(record.state, TrialState::pruned);
  EXPECT_EQ(record.reason, "too slow");
  EXPECT_EQ(record.attrs, (Map{{"note", "slow"}}));
  EXPECT_EQ(std::get<RealRange>(experiment.asked().at(0).domain).high, 0.1);
}

TEST_F(ClientTest, TheTrialOfAProcessThatDiedIsGivenOutAgain) {
  const Experiment experiment = client_.submit(study());
  auto child = must(io::Child::spawn({.argv = {"true"}}));
  const std::string own = own_holder_name().value();
  const std::string dead =
      std::to_string(child.pid()) + " 1" + own.substr(own.find(' ', own.find(' ') + 1));
  child.wait();
  Session(broker_.address(), {})
      .call(request::Ask{.key = "k", .experiment = "study", .holder = dead});

  EXPECT_EQ(experiment.ask()->trial, 0);
  EXPECT_EQ(experiment.ask()->trial, 1);
  EXPECT_TRUE(holder_may_be_alive(dead + " on another host"));
}

TEST_F(ClientTest, RowsWithTheObjectiveAreResultsAndTheOthersRun) {
  const Experiment experiment = client_.submit(study());
  const auto add = [&](const std::string& content) {
    must(io::replace_file(folder_.path() + "/points", content));
    return experiment.add_points(folder_.path() + "/points");
  };

  EXPECT_THAT([&] { add("x,loss\n1,0.5\n2,n/a"); },
              testing::ThrowsMessage<InvalidError>(HasSubstr("points:3: loss: expected a number")));
  const AddedPoints added = add("X;Loss\r\n40;0,25\r\n050;\r\n");
  EXPECT_THAT(added.trials, ElementsAre(0, 1));
  EXPECT_EQ(added.finished, 1);
  EXPECT_EQ(experiment.best()->params, (Params{{"x", 40}}));
  EXPECT_EQ(experiment.ask()->spelled, (Spelled{{"x", "050"}}));

  // The CSV of `results`. What a failed trial last reported is not its result.
  EXPECT_EQ(add("trial,state,score,x,loss,step,trial_seed,error,attrs.note\n"
                "0,pruned,0.1,7,0.1,3,1,,slow\n1,failed,0.2,8,0.2,1,1,exit,\n")
                .finished,
            1);
  const TrialRecord pruned = experiment.trial(2).record;
  EXPECT_EQ(pruned.state, TrialState::pruned);
  EXPECT_EQ(pruned.attrs, (Map{{"note", "slow"}}));
  EXPECT_EQ(experiment.trial(3).record.state, TrialState::waiting);
  EXPECT_EQ(experiment.add_result({{"x", 9}}, {{"loss", 0}}), 4);
  EXPECT_EQ(experiment.best()->trial, 4);
}

TEST_F(ClientTest, ComparesExperimentsPrunesTheEndedOneAndAuditsThat) {
  const FeedCursor start = client_.feed_end();
  tell_all(client_.submit(study({{"seed", 1}})));
  client_.submit(study({{"name", "other"}, {"seed", 1}, {"params", Map{{"x", List{7}}}}}));

  const Comparison comparison = client_.compare({"study", "other"});
  ASSERT_EQ(comparison.differences.size(), 1U);
  EXPECT_EQ(comparison.differences[0].key, "params.x");
  EXPECT_EQ(comparison.differences[0].values.at(1), Value(List{7}));
  EXPECT_EQ(comparison.experiments.at(0).best->score, 1);
  EXPECT_TRUE(client_.read_results(start).at(0).time);
  EXPECT_THAT(client_.read_results(client_.feed_end()), testing::IsEmpty());

  EXPECT_THAT(client_.prunable({.older_than = Seconds{3600}}), testing::IsEmpty());
  EXPECT_THAT(client_.prune({}), ElementsAre(testing::Field(&ExperimentStatus::name, "study")));
  std::vector<std::string> actions;
  for (const AuditRecord& record : client_.audit())
    actions.push_back(record.action + " " + record.target);
  EXPECT_THAT(actions, ElementsAre("submit study", "submit other", "delete study"));
}

}  // namespace
}  // namespace tunemq
