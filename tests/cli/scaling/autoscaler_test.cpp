#include "cli/scaling/autoscaler.hpp"

#include <gmock/gmock.h>

namespace tunemq::cli {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

ScalingRules usual_rules() {
  return {.max = 8, .cooldown = Seconds{100}, .retry = Seconds{5}, .repeat = Seconds{30}};
}

/// It has four cores, and runs `busy` trials of the experiment `sweep`.
AgentRecord agent(const std::string& name, std::size_t busy = 0) {
  AgentRecord record;
  record.inventory.name = name;
  record.inventory.capacity.cpus.assign(4, Amount::whole(1));
  record.running.assign(busy, {.experiment = "sweep"});
  return record;
}

AgentRecord draining(AgentRecord record) {
  record.draining = true;
  return record;
}

ExperimentDemand sweep(std::int64_t running, std::int64_t runnable) {
  return {.experiment = "sweep", .running = running, .runnable = runnable};
}

/// Polls an Autoscaler, and reports the end of each command that it asks for.
struct Driver {
  explicit Driver(ScalingRules rules = usual_rules()) : autoscaler(std::move(rules)) {}

  ScalingStep poll(int second, const std::vector<AgentRecord>& agents,
                   const std::vector<ExperimentDemand>& demand = {}) {
    ScalingStep step = autoscaler.on_poll(agents, demand, Seconds{second});
    if (step.agents) autoscaler.on_command_ended(command_works, Seconds{second});
    return step;
  }

  Autoscaler autoscaler;
  bool command_works = true;
};

MATCHER(DoesNothing, "") { return arg.drain.empty() && !arg.agents; }

TEST(Autoscaler, StartsOneAgentToLearnItsSizeAndThenAsManyAsTheQueueFills) {
  Driver driver;

  EXPECT_EQ(driver.poll(0, {}).agents, 0);
  EXPECT_EQ(driver.poll(1, {}, {sweep(0, 9)}).agents, 1);
  EXPECT_EQ(driver.poll(2, {agent("a", 4)}, {sweep(4, 5)}).agents, 3);
  EXPECT_THAT(driver.poll(3, {agent("a", 4)}, {sweep(4, 5)}), DoesNothing());
  EXPECT_EQ(driver.poll(4, {agent("a", 4)}, {sweep(4, 10'000)}).agents, 8);
}

TEST(Autoscaler, CountsByTheScarcestResourceAndAddsUpExperiments) {
  AgentRecord big = agent("a");
  big.inventory.capacity.gpus.assign(1, Amount::whole(1));
  ExperimentDemand ranks{.experiment = "ranks", .workers = 2, .runnable = 3};
  ranks.each.gpus = Amount::of(0.5);

  EXPECT_EQ(Driver{}.poll(0, {big}, {ranks, sweep(0, 4)}).agents, 3 + 1);
}

TEST(Autoscaler, DoesNotRoundAnExactFitUp) {
  AgentRecord nine = agent("a");
  nine.inventory.capacity.cpus.assign(9, Amount::whole(1));

  EXPECT_EQ(Driver{}.poll(0, {nine}, std::vector(9, sweep(0, 1))).agents, 1);
}

TEST(Autoscaler, CountsEveryCoreOfAnAgentThatSharesItsHost) {
  AgentRecord replica = agent("a");
  replica.inventory.capacity.cpus.assign(4, Amount::of(0.5));

  EXPECT_EQ(Driver{}.poll(0, {replica}, {sweep(0, 8)}).agents, 2);
}

TEST(Autoscaler, HoldsItsSizeWhileDemandComesAndGoes) {
  Driver driver;
  const std::vector agents{agent("a"), agent("b")};
  ASSERT_EQ(driver.poll(0, agents, {sweep(0, 8)}).agents, 2);

  for (int second = 10; second < 1000; second += 10) {
    EXPECT_THAT(driver.poll(second, agents, {sweep(0, second % 90 == 0 ? 8 : 0)}), DoesNothing());
  }
}

TEST(Autoscaler, DrainsTheLeastBusyAndLowersTheNumberOnlyAsTheyExit) {
  Driver driver;
  const std::vector agents{agent("a", 3), agent("b", 1), agent("c")};
  ASSERT_EQ(driver.poll(0, agents, {sweep(4, 0)}).agents, 3);
  EXPECT_THAT(driver.poll(99, agents, {sweep(4, 0)}), DoesNothing());

  const ScalingStep step = driver.poll(100, agents, {sweep(4, 0)});

  EXPECT_THAT(step.drain, ElementsAre("c", "b"));
  EXPECT_EQ(step.agents, std::nullopt);
  EXPECT_EQ(driver.poll(101, {agent("a", 3), draining(agent("b", 1))}, {sweep(4, 0)}).agents, 2);
  EXPECT_EQ(driver.poll(102, {agent("a", 3)}, {sweep(3, 0)}).agents, 1);
  EXPECT_THAT(driver.poll(202, {agent("a")}).drain, ElementsAre("a"));
  EXPECT_EQ(driver.poll(203, {}).agents, 0);
  EXPECT_EQ(driver.poll(204, {}, {sweep(0, 12)}).agents, 3) << "it remembers their size";
}

TEST(Autoscaler, KeepsTheMinimum) {
  ScalingRules rules = usual_rules();
  rules.min = 2;
  Driver driver{rules};

  EXPECT_EQ(driver.poll(0, {}).agents, 2);
  EXPECT_THAT(driver.poll(500, {agent("a"), agent("b")}), DoesNothing());
}

TEST(Autoscaler, ReplacesADrainingAgentWithinTheMaximum) {
  const std::vector agents{draining(agent("a", 4))};

  EXPECT_EQ(Driver{}.poll(0, agents, {sweep(4, 0)}).agents, 1);
  EXPECT_EQ(Driver{}.poll(0, agents, {sweep(4, 4)}).agents, 2);
  EXPECT_EQ(Driver{}.poll(0, agents, {sweep(4, 400)}).agents, 8);
}

TEST(Autoscaler, DrainsALatecomerWithoutAskingForAnother) {
  Driver driver;
  ASSERT_EQ(driver.poll(0, {}).agents, 0);

  EXPECT_THAT(driver.poll(1, {agent("late")}).drain, ElementsAre("late"));
  EXPECT_THAT(driver.poll(2, {draining(agent("late"))}), DoesNothing());
}

TEST(Autoscaler, RetriesAFailedCommandEverLessOften) {
  Driver driver;
  driver.command_works = false;
  std::vector<int> tried;

  for (int second = 0; second < 200; ++second) {
    driver.command_works = second > 70;
    if (driver.poll(second, {}).agents) tried.push_back(second);
  }

  EXPECT_THAT(tried, ElementsAre(0, 5, 15, 35, 65, 95));
}

TEST(Autoscaler, RepeatsTheCommandWhileAgentsAreMissing) {
  Driver driver;
  ASSERT_EQ(driver.poll(0, {agent("a"), agent("b")}, {sweep(0, 8)}).agents, 2);

  EXPECT_THAT(driver.poll(29, {agent("a")}, {sweep(0, 8)}), DoesNothing());
  EXPECT_EQ(driver.poll(30, {agent("a")}, {sweep(0, 8)}).agents, 2);
}

TEST(Autoscaler, StartsTheCooldownAgainAfterAnOutage) {
  Driver driver;
  ASSERT_EQ(driver.poll(0, {agent("a")}, {sweep(0, 4)}).agents, 1);

  driver.autoscaler.on_poll_failed();

  EXPECT_THAT(driver.poll(500, {agent("a")}), DoesNothing());
  EXPECT_THAT(driver.poll(600, {agent("a")}).drain, ElementsAre("a"));
}

TEST(Autoscaler, LeavesOtherAgentsAndTheirTrialsAlone) {
  ScalingRules rules = usual_rules();
  rules.labels = {{"pool", "spot"}};
  Driver driver{rules};
  std::vector agents{agent("fixed", 4), agent("spot"), agent("tied")};
  agents[1].inventory.labels = agents[2].inventory.labels = {{"disk", "ssd"}, {"pool", "spot"}};
  agents[2].inventory.experiment = "other";

  EXPECT_EQ(driver.poll(0, agents, {sweep(4, 0)}).agents, 1);
  EXPECT_THAT(driver.poll(100, agents, {sweep(4, 0)}).drain, ElementsAre("spot"));
}

TEST(Autoscaler, StartsNothingForTrialsThatItsAgentsCannotRun) {
  Driver driver;
  ExperimentDemand gpu{.experiment = "gpu", .runnable = 50};
  gpu.each.gpus = Amount::whole(1);
  const ExperimentDemand ssd{.experiment = "ssd", .labels = {{"disk", "ssd"}}, .runnable = 50};
  ASSERT_EQ(driver.poll(0, {agent("a")}).agents, 1);
  ASSERT_THAT(driver.poll(100, {agent("a")}).drain, ElementsAre("a"));

  const ScalingStep step = driver.poll(101, {}, {gpu, ssd});

  EXPECT_EQ(step.agents, 0);
  EXPECT_THAT(step.unfit, ElementsAre("gpu", "ssd"));
  EXPECT_THAT(driver.poll(102, {}, {sweep(0, 1)}).unfit, IsEmpty());
}

TEST(Autoscaler, GrowsFromZeroForTrialsThatOtherAgentsCannotRun) {
  ScalingRules rules = usual_rules();
  rules.labels = {{"pool", "gpu"}};
  const ExperimentDemand gpu{.experiment = "gpu", .unplaceable = 50};

  EXPECT_EQ(Driver{rules}.poll(0, {agent("fixed")}, {gpu}).agents, 1);
}

TEST(Autoscaler, WaitsAnHourBeforeItStartsAgentsAgainForWhatTheyCouldNotRun) {
  Driver driver;
  const ExperimentDemand refused{.experiment = "sweep", .unplaceable = 4};
  ASSERT_EQ(driver.poll(0, {agent("a")}, {refused}).agents, 1);
  ASSERT_THAT(driver.poll(100, {agent("a")}, {refused}).drain, ElementsAre("a"));

  const ScalingStep step = driver.poll(101, {}, {sweep(0, 4)});

  EXPECT_EQ(step.agents, 0);
  EXPECT_THAT(step.unfit, ElementsAre("sweep"));
  EXPECT_EQ(driver.poll(3700, {}, {sweep(0, 4)}).agents, 1);
}

}  // namespace
}  // namespace tunemq::cli
