/// A fleet that several owners share: their shares, preemption, and the demand that it publishes.
#include "broker/core/queries/fleet.hpp"
#include "tests/broker/core/cluster.hpp"

namespace tunemq::broker {
namespace {

using testing::HasSubstr;

const std::string kEndless = "trials: unlimited, ";

TEST(Shares, AreEqualForEachOwner) {
  for (const int cpus : {1, 6}) {
    Cluster cluster{{}};
    for (const char* name : {"a1", "a2", "a3"})
      cluster.submit(kEndless + "name: " + name, {}, {"ann"});
    cluster.submit(kEndless + "name: b", {}, {"bob"});
    cluster.join(machine("a", cpus));

    int of_bob = 0;
    for (int job = 0; job < 24; ++job) {
      const Started worker = cluster.take_started();
      of_bob += worker.experiment == "b" ? 1 : 0;
      cluster.complete(worker, 0);
    }
    EXPECT_NEAR(of_bob, 12, 1) << cpus;
  }
}

TEST(Preemption, AWaitingTrialSaysWhoHoldsItsRoom) {
  Cluster cluster;
  cluster.submit("name: slow", {}, {"ann"});
  cluster.submit("priority: 100");

  EXPECT_THAT(*cluster.status().waiting, HasSubstr("held by 'slow' of ann; `preempt: true`"));
  EXPECT_FALSE(cluster.wanted(cluster.take_started())->preempted);
}

TEST(Preemption, TakesOnlyTheTrialThatLosesLeastWhichResumesAtNoCost) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("name: slow, params: {n: [1, 2, 3]}");
  const Started unsaved = cluster.take_started();
  const Started saved = cluster.take_started();
  cluster.pass(Seconds{5});
  cluster.checkpoint(saved, 1);

  cluster.submit("priority: 1, preempt: true");
  cluster.pass(Seconds{5});
  EXPECT_FALSE(cluster.wanted(unsaved)->preempted);
  EXPECT_TRUE(cluster.wanted(saved)->preempted);
  cluster.checkpoint(saved, 2);
  cluster.tell(saved, WorkerEnded{Ending::interrupted});
  const Started urgent = cluster.take_started();
  cluster.complete(urgent, 0);

  EXPECT_EQ(urgent.experiment, "x");
  EXPECT_EQ(cluster.take_started().checkpoint->step, Step{2});
}

Started preempt_before_start_is_heard(Cluster& cluster) {
  cluster.announces_starts = false;
  cluster.submit("name: slow");
  Started victim = cluster.take_started();
  cluster.announces_starts = true;
  cluster.submit("priority: 1, preempt: true");
  return victim;
}

TEST(Preemption, KeepsWhatATrialSavesThoughItsStartWasNotYetHeard) {
  Cluster cluster;
  const Started victim = preempt_before_start_is_heard(cluster);
  cluster.tell(victim, WorkerStarted{});
  cluster.checkpoint(victim, 1);
  cluster.tell(victim, WorkerEnded{Ending::interrupted});
  cluster.complete(cluster.take_started(), 0);

  const Started resumed = cluster.take_started();
  EXPECT_EQ(resumed.attempt, 2);
  ASSERT_TRUE(resumed.checkpoint);
  EXPECT_EQ(resumed.checkpoint->step, Step{1});
}

TEST(Preemption, CountsNoAttemptForATrialThatItsAgentGivesBack) {
  Cluster cluster;
  const Started victim = preempt_before_start_is_heard(cluster);
  cluster.tell(victim, WorkerEnded{Ending::returned});
  cluster.complete(cluster.take_started(), 0);

  EXPECT_EQ(cluster.take_started().attempt, 1);
}

TEST(Preemption, KeepsTheRoomOfTheFirstVictimUntilTheLastHasLeft) {
  Cluster cluster{{machine("a", 2), machine("b", 1)}};
  cluster.submit(kEndless + "name: slow");
  cluster.submit("priority: 1, preempt: true, resources: {cpus: 2}");

  for (int victim = 0; victim < 3; ++victim) {
    const Started worker = cluster.take_started();
    EXPECT_EQ(cluster.wanted(worker)->preempted.has_value(), worker.agent == "a");
    if (worker.agent == "a") cluster.tell(worker, WorkerEnded{Ending::interrupted});
  }

  EXPECT_EQ(cluster.take_started().experiment, "x");
  cluster.expect_nothing_else();
}

TEST(Preemption, TakesRoomOnlyForTheJobsThatALongerListAdds) {
  Cluster cluster{{machine("a", 3)}};
  const std::string urgent = "priority: 1, preempt: true, each: {f: list}";
  cluster.submit(urgent, {.items = cluster.items({"a"})});
  cluster.complete(cluster.take_started(), 0);
  cluster.submit(kEndless + "name: slow");

  cluster.submit(urgent, {.items = cluster.items({"a", "b"})});

  int preempted = 0;
  while (cluster.untaken() > 0)
    preempted += cluster.wanted(cluster.take_started())->preempted ? 1 : 0;
  EXPECT_EQ(preempted, 1);
}

TEST(Preemption, GoesOnUntilADeviceIsWhole) {
  Cluster cluster{{machine("a", 4, 2)}};
  cluster.submit("name: slow, params: {n: [1, 2]}, resources: {gpus: 0.5}");
  const Started first = cluster.take_started();
  const Started second = cluster.take_started();
  // The two run on different devices.
  cluster.state.agents.begin()->second.status.free.gpus =
      Shares(2, Amount{Amount::kUnitsPerWhole / 2});

  cluster.submit("priority: 1, preempt: true, resources: {gpus: 1}");

  EXPECT_NE(cluster.wanted(first)->preempted, cluster.wanted(second)->preempted);
}

TEST(Preemption, TakesNothingIfThatWouldNotBeEnough) {
  Cluster cluster{{machine("a", 2)}};
  cluster.submit("name: slow");
  cluster.submit("name: equal, priority: 1");

  cluster.submit("priority: 1, preempt: true, resources: {cpus: 2}");

  EXPECT_FALSE(cluster.wanted(cluster.take_started())->preempted);
}

TEST(Demand, CountsOnlyWhatCouldRunNow) {
  const auto runnable = [](const std::string& keys, bool paused = false) {
    Cluster cluster;
    cluster.submit("params: {n: {int: [1, 500]}}, " + keys);
    if (paused) must(cluster.send(request::Control{"x", request::Action::pause}));
    return list_demand(cluster.state).experiments.at(0).runnable;
  };

  EXPECT_EQ(runnable(""), 499);
  EXPECT_EQ(runnable("", true), 0);
  EXPECT_EQ(runnable("concurrency: 3"), 2);
  EXPECT_EQ(runnable("resources: {gpus: 1}"), 0);
}

TEST(Demand, CountsApartWhatNeedsAnotherKindOfAgent) {
  Cluster cluster;
  cluster.submit("params: {n: {int: [1, 500]}}, resources: {gpus: 1}");

  EXPECT_EQ(list_demand(cluster.state).experiments.at(0).unplaceable, 500);
}

TEST(FullStore, HoldsNewWorkAndSaysWhy) {
  Cluster cluster;
  cluster.state.health = {{"the disk is full"}, true};

  cluster.submit("");
  EXPECT_EQ(cluster.status().waiting, "the disk is full");
  cluster.expect_nothing_else();
  cluster.state.health = {};
  cluster.turn();

  EXPECT_EQ(cluster.untaken(), 1);
}

TEST(Assignments, StayWithinAMessageWhateverTheParameters) {
  Cluster cluster{{}};
  cluster.submit("params: {n: {int: [1, 180]}, text: " + std::string(100'000, 'x') + "}");

  cluster.join(machine("a", 180));

  EXPECT_EQ(cluster.untaken(), 180);
}

}  // namespace
}  // namespace tunemq::broker
