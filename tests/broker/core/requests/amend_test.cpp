/// Experiments that change: amending the spec, revisions, and added sets.
#include "broker/core/queries/queries.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const request::Submit kAmend{.amend = true};

/// Completes all that starts, and returns the parameters of each.
std::vector<Params> run_all(Cluster& cluster) {
  std::vector<Params> ran;
  cluster.complete_all([&](const Started& worker) {
    ran.push_back(worker.params);
    return 1.0 / static_cast<double>(worker.trial + 1);
  });
  return ran;
}

TEST(Amend, IsRefusedWithoutTheFlagAndOffered) {
  Cluster cluster;
  cluster.submit("params: {n: [1, 2]}");

  EXPECT_THAT(cluster.try_submit("params: {n: [1, 2, 3]}").failure().message, HasSubstr("--amend"));
  EXPECT_EQ(cluster.status().revision, 1);
}

TEST(Amend, AGridRunsOnlyItsNewPoints) {
  Cluster cluster;
  cluster.submit("minimize: loss, search: grid, params: {n: [1, 2, 3]}");
  run_all(cluster);

  cluster.submit("minimize: loss, search: grid, params: {n: [3, 4, 5]}", kAmend);
  EXPECT_EQ(cluster.status().trials, 5);

  EXPECT_THAT(run_all(cluster), ElementsAre(Params{{"n", 4}}, Params{{"n", 5}}));
  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
  EXPECT_EQ(cluster.trial(2).revision, 1);
  EXPECT_EQ(cluster.trial(3).revision, 2);
}

TEST(Amend, EarlierTrialsGetTheValueThatANewParameterWas) {
  Cluster cluster;
  cluster.submit("params: {n: [1]}");
  run_all(cluster);

  cluster.submit("params: {n: [1], depth: {choice: [2, 4], was: 2}}", kAmend);

  EXPECT_THAT(run_all(cluster), ElementsAre(Params{{"n", 1}, {"depth", 4}}));
  EXPECT_EQ(cluster.trial(0).params, (Params{{"n", 1}, {"depth", 2}}));
}

TEST(Amend, ARunningTrialFinishesUnderItsOwnRevision) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2");
  const Started first = cluster.take_started();

  must(cluster.send(request::Update{"x", {{"command", "mended"}}}));
  EXPECT_EQ(cluster.wanted(first)->plan, first.plan);
  cluster.complete(first, 1);

  EXPECT_NE(cluster.take_started().plan, first.plan);
  EXPECT_EQ(cluster.trial(0).revision, 1);
  const auto& experiment = cluster.state.loaded.begin()->second;
  EXPECT_EQ(query(cluster.state, experiment, request::GetSpec{.revision = 1})
                ->spec.as<Map>()
                .at("command"),
            Value(List{"train"}));
}

TEST(Amend, AFailedTrialRunsAgainWithTheParametersOfThePresentSpace) {
  Cluster cluster;
  cluster.submit("params: {n: [1], old: 7}");
  cluster.fail(cluster.take_started(), "bug");

  cluster.submit("params: {n: [1], new: 3}", {.failed = request::Rerun::resume, .amend = true});

  const Started again = cluster.take_started();
  EXPECT_EQ(again.trial, 0);
  EXPECT_EQ(again.params, (Params{{"n", 1}, {"new", 3}}));
}

TEST(Amend, NewInitialSetsRunOnceThoughTheBudgetIsSpent) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2, initial: [{x: 0.25}]");
  run_all(cluster);

  cluster.submit(kSearch + "trials: 2, initial: [{x: 0.5}, {x: 0.25}]", kAmend);

  EXPECT_THAT(run_all(cluster), ElementsAre(Params{{"x", 0.5}}));
  EXPECT_EQ(cluster.status().revision, 1);
}

TEST(Amend, NewEarlyStoppingLearnsFromTheOldCurves) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 4");
  cluster.complete_all([](const Started&) { return 0.1; });

  cluster.submit(kSearch + "trials: 5, early_stopping: {method: asha, max_step: 9}", kAmend);

  EXPECT_EQ(cluster.report(cluster.take_started(), 1, 5), Verdict::stop);
}

TEST(Amend, ANewPolicyLearnsOnlyFromTheLatestReports) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 2");
  cluster.complete(cluster.take_started(), 0.1);
  const Started longest = cluster.take_started();
  LoadedExperiment& experiment = *must(find_experiment(cluster.state, "x"));
  for (int step = 1; step <= 20'000; ++step) {
    const Report report{Step{static_cast<double>(step)}, {{"loss", 2}}};
    record(cluster.state, experiment, event::TrialReported{longest.trial, {report, true}});
  }

  cluster.submit(kSearch + "trials: 2, early_stopping: {method: asha, max_step: 9}", kAmend);

  EXPECT_THAT(experiment.policy->rungs(0), testing::IsEmpty());
  EXPECT_THAT(experiment.policy->rungs(longest.trial), testing::SizeIs(2));
}

TEST(Amend, TrialsThatHyperbandPausedEndWhenItIsDropped) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 17, early_stopping: {method: hyperband, max_step: 9}");
  Started last;
  while (cluster.status().counts.at("paused") == 0)
    cluster.complete(last = cluster.take_started(), 1);

  cluster.submit(kSearch + "trials: 17", kAmend);
  run_all(cluster);

  EXPECT_EQ(cluster.trial(last.trial).state, TrialState::pruned);
  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
}

TEST(Amend, TheObjectiveCannotChange) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");

  const auto refused = cluster.send(request::Update{"x", {{"minimize", "error"}}});

  EXPECT_THAT(refused.failure().message, HasSubstr("warm_start"));
}

TEST(Revisions, ChangedCodeBeginsOneAndBudgetsDoNot) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1", {.programs = {{"model.py", "a"}}});
  run_all(cluster);
  cluster.submit(kSearch + "trials: 2, priority: 3", {.programs = {{"model.py", "a"}}});
  run_all(cluster);
  EXPECT_EQ(cluster.status().revision, 1);

  const auto reply = cluster.submit(kSearch + "trials: 3", {.programs = {{"model.py", "b"}}});

  EXPECT_THAT(reply.notes, ElementsAre(HasSubstr("model.py has changed")));
  EXPECT_EQ(reply.status.revisions.back().revision, 2);
  EXPECT_EQ(reply.status.revisions.back().first_trial, 2);
}

TEST(Add, ReopensAnExperimentForSetsAndResultsBeyondItsSpace) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  run_all(cluster);

  const request::AddTrials add{
      "key", "x", {{{"x", 2.0}}, {{"x", 3.0}}}, true, {{.index = 1, .metrics = {{"loss", 0.01}}}}};
  must(cluster.send(add));
  must(cluster.send(add));

  EXPECT_THAT(run_all(cluster), ElementsAre(Params{{"x", 2.0}}));
  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
  EXPECT_EQ(cluster.status().best->params, (Params{{"x", 3.0}}));
}

TEST(Add, DoesNotRestartACancelledSearch) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 9");
  cluster.take_started();
  must(cluster.send(request::Control{"x", request::Action::cancel}));

  must(cluster.send(request::AddTrials{"key", "x", {{{"x", 0.5}}}, true}));
  must(cluster.send(request::Update{"x", {{"priority", 1}}}));

  EXPECT_THAT(run_all(cluster), ElementsAre(Params{{"x", 0.5}}));
}

TEST(Add, DoesNotMakeACancelledBatchWhole) {
  Cluster cluster;
  cluster.submit("params: {n: [1, 2, 3]}");
  cluster.take_started();
  must(cluster.send(request::Control{"x", request::Action::cancel}));

  must(cluster.send(request::AddTrials{"key", "x", {{{"n", 4}}}, true}));
  run_all(cluster);

  EXPECT_EQ(cluster.status().state, ExperimentState::cancelled);
}

void add_result(Cluster& cluster, double x, const Metrics& metrics, std::optional<Step> step = {}) {
  const request::AddedResult result{.metrics = metrics, .step = step};
  must(cluster.send(request::AddTrials{std::to_string(x), "x", {{{"x", x}}}, true, {result}}));
}

TEST(Add, AResultIsNoRivalAtEarlyRungs) {
  for (const std::string method : {"auto", "asha", "median"}) {
    Cluster cluster;
    cluster.submit(kSearch + "early_stopping: {max_step: 9, method: " + method + "}");
    for (int index = 0; index < 9; ++index) add_result(cluster, index, {{"loss", 0.1}}, Step{9});

    EXPECT_EQ(cluster.report(cluster.take_started(), 1, 5.0), Verdict::proceed) << method;
  }
}

TEST(Add, AResultDoesNotSayHowLongTrialsTrain) {
  Cluster cluster;
  cluster.submit(kSearch + "early_stopping: hyperband");
  add_result(cluster, 0.5, {{"loss", 0.1}});

  EXPECT_FALSE(must(find_experiment(cluster.state, "x"))->steps);
}

TEST(Add, AResultLeavesSecondsToBeMeasured) {
  Cluster cluster;
  cluster.submit("minimize: seconds, params: {x: {uniform: [0, 1]}}, search: random");
  add_result(cluster, 0.5, {{"seconds", 3.0}});

  cluster.tell(cluster.take_started(), WorkerEnded{Ending::exited});

  EXPECT_EQ(cluster.trial(0).state, TrialState::completed);
}

TEST(Amend, TakesTrialsBackFromAClientOnceThereIsACommand) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1, command: null");
  while (!try_ask(cluster.state, {"ask", "x"})) cluster.turn();

  cluster.submit(kSearch + "trials: 1", kAmend);
  run_all(cluster);

  EXPECT_EQ(cluster.status().state, ExperimentState::completed);
}

TEST(Add, StoresNothingIfOneSetIsWrong) {
  Cluster cluster{{}};
  cluster.submit(kSearch + "trials: 1");

  const auto misspelt =
      cluster.send(request::AddTrials{"a", "x", {{{"x", 0.5}}, {{"x", 0.5}, {"xx", 1}}}, true});
  const auto unscored =
      cluster.send(request::AddTrials{"b", "x", {{{"x", 0.5}}}, true, {{.metrics = {{"los", 1}}}}});

  EXPECT_THAT(misspelt.failure().message, HasSubstr("set 2: xx"));
  EXPECT_THAT(unscored.failure().message, HasSubstr("loss"));
  EXPECT_EQ(cluster.status().trials, 1);
}

}  // namespace
}  // namespace tunemq::broker
