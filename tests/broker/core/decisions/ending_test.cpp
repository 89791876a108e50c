/// How a search ends: giving up, confirming its leaders, and work that takes several turns.
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/queries/queries.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

TEST(GivingUp, WaitsLongerForDivergenceThanForABug) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 100");
  for (int trial = 0; trial < 59; ++trial) cluster.complete(cluster.take_started(), NAN);
  EXPECT_EQ(cluster.status().state, ExperimentState::running);

  cluster.complete(cluster.take_started(), NAN);

  EXPECT_EQ(cluster.status().state, ExperimentState::failed);
}

TEST(Confirm, RunsTheLeadersAgainOnFreshSeedsThatTheyShare) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 12, confirm: 8");
  EXPECT_EQ(cluster.status().trials, 20);
  std::set<std::int64_t> search_seeds;
  std::map<double, std::vector<std::int64_t>> seeds_by_leader;
  cluster.complete_all([&](const Started& worker) {
    if (worker.trial < 12) {
      search_seeds.insert(worker.seed);
    } else {
      EXPECT_FALSE(search_seeds.contains(worker.seed));
      seeds_by_leader[x_of(worker)].push_back(worker.seed);
    }
    return x_of(worker) + (0.3 * std::sin(static_cast<double>(worker.seed)));
  });

  const ExperimentStatus status = cluster.status();
  EXPECT_EQ(status.counts.at("completed"), 20);
  EXPECT_EQ(seeds_by_leader.begin()->second.front(), seeds_by_leader.rbegin()->second.front());
  EXPECT_TRUE(seeds_by_leader.contains(status.recommended->params.at("x").as<double>()));
  const auto sets =
      query(cluster.state, cluster.state.loaded.begin()->second, request::GetSets{}).sets;
  EXPECT_EQ(sets.size(), 12);
  EXPECT_GT(sets.at(static_cast<std::size_t>(*cluster.trial(12).set)).runs, 1);
}

TEST(Confirm, FollowsAStopRuleToo) {
  Cluster cluster;
  cluster.submit(kSearch + "trials: 50, confirm: 2, stop: {target: 1}");
  cluster.complete(cluster.take_started(), 0.5);
  must(cluster.send(request::Update{"x", {{"priority", 1}}}));

  cluster.complete_all([](const Started&) { return 0.5; });

  EXPECT_EQ(cluster.status().counts.at("completed"), 3);
  EXPECT_THAT(*cluster.status().reason, HasSubstr("target"));
}

TEST(LongWork, CancellingAndResumingGoASliceATurnAndSurviveARestart) {
  Cluster cluster{{}};
  cluster.state.settings.slice = 4;
  cluster.submit("search: external, params: {n: {int: [1, 9]}}");
  must(cluster.send(request::AddTrials{"key", "x", std::vector(30, Params{{"n", 1}})}));

  must(execute(cluster.state, request::Control{"x", request::Action::cancel}));
  EXPECT_EQ(cluster.status().counts.at("cancelled"), 4);
  cluster.commit();
  cluster.restart_broker();
  EXPECT_EQ(cluster.status().state, ExperimentState::cancelled);

  must(execute(cluster.state, request::Control{"x", request::Action::resume}));
  EXPECT_EQ(cluster.status().counts.at("waiting"), 4);
  cluster.commit();
  cluster.restart_broker();
  EXPECT_EQ(cluster.status().counts.at("waiting"), 30);
}

}  // namespace
}  // namespace tunemq::broker
