/// Trials that ask for parameters, prune themselves and attach attributes.
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST(Asking, ASpaceThatIsLeftOutGrowsAndIsProposedFrom) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("minimize: loss, trials: 3");
  const Started first = cluster.take_started();
  cluster.expect_nothing_else();

  const Value rate = cluster.suggest(first, "lr", "{loguniform: [0.001, 1]}");

  EXPECT_EQ(cluster.trial(0).params, (Params{{"lr", rate}}));
  const Started second = cluster.take_started();
  EXPECT_EQ(second.proposals->at(0).name, "lr");
  EXPECT_THAT(cluster.trial(1).params, IsEmpty());
}

TEST(Asking, AFiniteSpaceIsUsedUpOnceNoTrialAsksForAnythingNew) {
  Cluster cluster;
  cluster.submit("minimize: loss, trials: 50");
  std::vector<Params> ran;
  cluster.complete_all([&](const Started& worker) {
    if (cluster.suggest(worker, "model", "[tree, line]") == "tree")
      cluster.suggest(worker, "depth", "[1, 2]");
    ran.push_back(cluster.trial(worker.trial).params);
    return static_cast<double>(worker.trial);
  });

  EXPECT_THAT(
      ran, UnorderedElementsAre(Params{{"model", "line"}}, Params{{"model", "tree"}, {"depth", 1}},
                                Params{{"model", "tree"}, {"depth", 2}}));
  EXPECT_THAT(*cluster.status().reason, HasSubstr("used up"));
}

TEST(Asking, RetriesAndRepeatsGetTheSameValues) {
  Cluster cluster;
  cluster.submit("minimize: loss, trials: 2, repeats: 2, retries: 1");
  std::vector<Value> values;
  for (int attempt = 0; attempt < 6; ++attempt) {
    const Started worker = cluster.take_started();
    values.push_back(cluster.suggest(worker, "x", "{uniform: [0, 1]}"));
    attempt % 3 == 0 ? cluster.fail(worker, "flaky") : cluster.complete(worker, attempt);
  }

  EXPECT_THAT(values,
              ElementsAre(values[0], values[0], values[0], values[3], values[3], values[3]));
  EXPECT_NE(values[0], values[3]);
}

TEST(Asking, ASeededSerialSearchRepeatsAcrossRestartsAndAnAmendment) {
  const auto search = [](bool restarts) {
    Cluster cluster;
    const std::string spec = "minimize: loss, search: {method: tpe, startup: 3}, ";
    std::vector<Params> ran;
    const auto evaluate = [&](const Started& worker) {
      const auto low = cluster.suggest(worker, "low", "{uniform: [0, 1]}").as<double>();
      const Value high =
          cluster.suggest(worker, "high", "{uniform: [" + std::to_string(low) + ", 2]}");
      if (restarts) cluster.restart_broker();
      ran.push_back(cluster.trial(worker.trial).params);
      return high.as<double>() + x_of(worker);
    };
    cluster.submit(spec + "trials: 6, params: {x: {uniform: [0, 1]}}");
    cluster.complete_all(evaluate);
    cluster.submit(spec + "trials: 12, params: {x: {uniform: [-1, 1]}}", {.amend = true});
    cluster.complete_all(evaluate);
    return ran;
  };

  EXPECT_EQ(search(true), search(false));
  EXPECT_EQ(search(false).size(), 12);
}

TEST(Asking, AGridSaysThatItCannotServeARange) {
  Cluster cluster;
  cluster.submit("minimize: loss, search: grid, params: {n: [1, 2]}");

  cluster.suggest(cluster.take_started(), "lr", "{uniform: [0, 1]}");

  EXPECT_EQ(cluster.status().state, ExperimentState::failed);
  EXPECT_THAT(*cluster.status().reason, HasSubstr("params.lr is continuous"));
}

TEST(Asking, ARecordThatCannotBeStoredFailsOnlyItsTrial) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("params: {n: [1, 2]}");

  cluster.tell(cluster.take_started(), WorkerAsked{"lr", Map{{"uniform", "wide"}}, 1});

  EXPECT_EQ(cluster.trial(0).state, TrialState::failed);
  EXPECT_EQ(cluster.trial(1).state, TrialState::running);
}

TEST(Asking, ATrialPrunesItselfAndKeepsItsAttributes) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 1");
  const Started worker = cluster.take_started();

  cluster.tell(worker, WorkerSetAttrs{{{"note", "x"}}});
  cluster.tell(worker, WorkerPruned{"too large"});
  cluster.tell(worker, WorkerEnded{Ending::stopped});

  EXPECT_EQ(cluster.trial(0).state, TrialState::pruned);
  EXPECT_EQ(cluster.trial(0).reason, "too large");
  EXPECT_EQ(cluster.trial(0).attrs, (Map{{"note", "x"}}));
}

request::Ask::Reply ask_study(Cluster& cluster, const request::Ask& ask) {
  while (true) {
    if (const auto reply = try_ask(cluster.state, ask)) return must(*reply);
    cluster.turn();
  }
}

TEST(Study, ASecondDomainForOneNameFailsTheTrial) {
  Cluster cluster;
  cluster.submit("command: null, minimize: loss");
  ask_study(cluster, {"a", "x"});
  const request::Suggest suggest{"x", 0, {{"n", List{1, 2, 3}}}};

  EXPECT_EQ(must(cluster.send(suggest)).values, must(cluster.send(suggest)).values);
  EXPECT_FALSE(cluster.send(request::Suggest{"x", 0, {{"n", List{4}}}}));

  EXPECT_EQ(cluster.trial(0).state, TrialState::failed);
}

TEST(Study, GivesOutSeveralTrialsBeforeAnyHasAsked) {
  Cluster cluster;
  cluster.submit("command: null, minimize: loss, trials: 2");

  EXPECT_EQ(ask_study(cluster, {"a", "x"}).trial->trial, 0);
  EXPECT_EQ(ask_study(cluster, {"b", "x"}).trial->trial, 1);
  EXPECT_FALSE(ask_study(cluster, {"c", "x"}).trial);
}

TEST(Study, TheTrialOfADeadProcessIsGivenOutAgain) {
  Cluster cluster;
  cluster.submit("command: null, " + kSearch + "trials: 3");
  ask_study(cluster, {"a", "x", "first"});

  EXPECT_THAT(ask_study(cluster, {"b", "x", "second"}).holders_to_check, ElementsAre("first"));
  EXPECT_EQ(ask_study(cluster, {"b", "x", "second", {{"first", true}}}).trial->trial, 1);
  EXPECT_EQ(ask_study(cluster, {"c", "x", "second", {{"first", false}}}).trial->trial, 0);
}

}  // namespace
}  // namespace tunemq::broker
