/// Agents that fail what others complete.
#include "broker/core/queries/fleet.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

/// The agents in `broken` fail each job at once. The others take longer, and fail those in `bad`.
void run_jobs(Cluster& cluster, const std::set<std::string>& broken,
              const std::set<TrialNumber>& bad = {}) {
  std::deque<Started> slow;
  while (cluster.untaken() > 0 || !slow.empty()) {
    if (cluster.untaken() == 0) {
      bad.contains(slow.front().trial) ? cluster.fail(slow.front(), "bad input")
                                       : cluster.complete(slow.front(), 0);
      slow.pop_front();
    } else if (const Started worker = cluster.take_started(); broken.contains(worker.agent)) {
      cluster.fail(worker, "no data");
    } else {
      slow.push_back(worker);
    }
  }
}

TEST(BadAgents, ARetryWaitsAWhileForAnotherAgent) {
  Cluster cluster{{machine("a", 1), machine("b", 1)}};
  cluster.submit("params: {n: [1, 2]}, retries: 1");
  const Started first = cluster.take_started();
  cluster.take_started();

  cluster.fail(first, "no data");
  EXPECT_THAT(*cluster.trial(first.trial).reason, HasSubstr("another agent than " + first.agent));
  cluster.expect_nothing_else();
  cluster.pass(Seconds{11});

  EXPECT_EQ(cluster.take_started().agent, first.agent);
}

TEST(BadAgents, AreSetAsideAndTheirJobsGetAnotherTurn) {
  for (const char* retries : {"0", "2"}) {
    Cluster cluster{{machine("good", 1), machine("bad", 4), machine("worse", 2)}};
    cluster.submit(std::string("params: {n: {int: [1, 40]}}, retries: ") + retries);

    run_jobs(cluster, {"bad", "worse"});

    EXPECT_EQ(cluster.status().counts.at("completed"), 40) << retries;
    EXPECT_THAT(cluster.status().hints, Contains(HasSubstr("agent bad was set aside")));
    EXPECT_EQ(cluster.scan<ErrorScan>().set_aside.size(), 2);
  }
}

TEST(BadAgents, AreTriedAgainLaterAndTakenBackOnceTheySucceed) {
  Cluster cluster{{machine("good", 1), machine("bad", 1)}};
  cluster.submit("params: {n: {int: [1, 40]}}");
  for (int completed = 0; completed < 3; ++completed) {
    std::optional<Started> sound;
    while (cluster.untaken() > 0) {
      const Started worker = cluster.take_started();
      worker.agent == "bad" ? cluster.fail(worker, "no data") : void(sound = worker);
    }
    cluster.complete(*sound, 0);
  }
  cluster.take_started();
  ASSERT_EQ(list_agents(cluster.state).agents.at(0).set_aside.size(), 1);

  cluster.pass(Seconds{31});
  const Started again = cluster.take_started();
  cluster.complete(again, 0);

  EXPECT_EQ(again.agent, "bad");
  EXPECT_THAT(list_agents(cluster.state).agents.at(0).set_aside, IsEmpty());
}

TEST(BadAgents, AreNotClearedByJobsThatFailElsewhereInAnotherWay) {
  for (const char* retries : {"0", "1"}) {
    Cluster cluster{{machine("good", 2), machine("bad", 1)}};
    cluster.submit(std::string("params: {n: {int: [1, 30]}}, retries: ") + retries);

    run_jobs(cluster, {"bad"}, {0, 1, 2});

    EXPECT_EQ(cluster.status().counts.at("completed"), 27) << retries;
    EXPECT_EQ(cluster.scan<ErrorScan>().set_aside.size(), 1) << retries;
  }
}

TEST(BadAgents, FailNoJobsWhileTheGoodOnesAreAway) {
  Cluster cluster{{machine("good", 1), machine("bad", 1)}};
  cluster.submit("params: {n: {int: [1, 40]}}");
  while (cluster.scan<ErrorScan>().set_aside.empty()) {
    const Started worker = cluster.take_started();
    worker.agent == "bad" ? cluster.fail(worker, "no data") : cluster.complete(worker, 0);
  }
  while (cluster.untaken() > 0) cluster.take_started();
  cluster.crash("good");

  for (int minute = 0; minute < 3; ++minute) {
    cluster.pass(Seconds{60});
    run_jobs(cluster, {"bad"});
  }
  EXPECT_EQ(cluster.status().counts.at("failed"), 0);
  EXPECT_THAT(cluster.status().waiting.value_or(""), HasSubstr("agent is set aside"));

  cluster.join(machine("new", 1));
  run_jobs(cluster, {"bad"});
  EXPECT_EQ(cluster.status().counts.at("completed"), 40);
}

TEST(BadAgents, ThatFailInDifferentWaysDoNotPassAJobBackAndForth) {
  Cluster cluster{{machine("a", 1), machine("b", 1)}};
  cluster.submit("params: {n: {int: [1, 20]}}");
  cluster.complete(cluster.take_started(), 0);
  for (int runs = 0; runs < 100 && cluster.untaken() > 0; ++runs) {
    const Started worker = cluster.take_started();
    cluster.fail(worker, "no data on " + worker.agent);
  }
  EXPECT_EQ(cluster.status().counts.at("failed"), 19);
  EXPECT_EQ(cluster.status().state, ExperimentState::failed);
}

TEST(BadAgents, ABugThatFailsEverywhereSetsNoOneAside) {
  Cluster cluster{{machine("a", 1), machine("b", 1)}};
  cluster.submit("params: {n: {int: [1, 20]}}");

  run_jobs(cluster, {"a", "b"});

  EXPECT_EQ(cluster.status().counts.at("failed"), 20);
  EXPECT_THAT(cluster.scan<ErrorScan>().set_aside, IsEmpty());
}

TEST(BadAgents, AnAgentThatDrewBadInputsIsCleared) {
  Cluster cluster{{machine("a", 3), machine("b", 1)}};
  cluster.submit("params: {n: {int: [1, 20]}}");
  std::set<TrialNumber> bad;
  for (TrialNumber trial = 0; trial < 4; ++trial) {
    if (cluster.trial(trial).agent == "a") bad.insert(trial);
  }

  run_jobs(cluster, {}, bad);

  EXPECT_EQ(cluster.status().counts.at("failed"), 3);
  EXPECT_THAT(cluster.scan<ErrorScan>().set_aside, IsEmpty());
}

}  // namespace
}  // namespace tunemq::broker
