/// A seed picks a workload and its faults. After a while the faults stop, and all work must end.
/// TUNEMQ_SEEDS sets how many seeds run, and TUNEMQ_FIRST_SEED replays one that failed.
#include <gmock/gmock.h>

#include <deque>

#include "io/process/process.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/agent_features.hpp"
#include "tests/simulation/agent_node.hpp"
#include "tests/simulation/broker_node.hpp"
#include "tests/simulation/client_node.hpp"

namespace tunemq::simulation {
namespace {

constexpr Seconds kStep{0.1};
constexpr Seconds kTimeToHeal{300};

void simulate(std::int64_t seed, Plant plant) {
  World world{seed, plant};
  world.severity = 3 * world.random.uniform();
  world.slice = world.chance(0.5) ? 2 : 20;
  Checker checker{world};
  std::deque<BrokerNode> brokers;
  std::deque<AgentNode> agents;
  std::deque<ClientNode> clients;
  for (std::int64_t left = world.between(1, 2); left > 0; --left) {
    brokers.emplace_back(world, checker,
                         world.brokers.emplace_back("broker" + std::to_string(left)));
  }
  for (std::int64_t left = world.between(1, 3); left > 0; --left) {
    const Shares cpus(left == 1 ? 2 : 1, Amount::whole(1));
    agents.emplace_back(world, checker,
                        Inventory{.name = "agent" + std::to_string(left),
                                  .capacity = {.cpus = cpus, .gpus = {Amount::whole(1)}},
                                  .version = "test",
                                  .features = agent_features()},
                        left == 3 && world.chance(0.5));
  }
  for (std::int64_t left = world.between(1, 2); left > 0; --left) {
    clients.emplace_back(world, checker, "x" + std::to_string(left));
  }

  const Seconds heals_at = world.within(20);
  while (true) {
    world.store.now += kStep;
    world.faulty = world.now() < heals_at;
    require(world.now() < heals_at + kTimeToHeal, "work did not end once the faults had stopped");
    for (ClientNode& client : clients) client.step();
    for (AgentNode& agent : agents) agent.step();
    for (BrokerNode& broker : brokers) broker.step();

    if (!checker.all_ended(clients.size()) || !std::ranges::all_of(clients, &ClientNode::done)) {
      continue;
    }
    for (const BrokerNode& broker : brokers) {
      const broker::Leader* leader = broker.leader();
      if (leader != nullptr && leader->lease().epoch == world.store.lease.epoch) {
        checker.check_results(*leader);
        return;
      }
    }
  }
}

/// The first violation among the seeds, with its seed.
std::string first_violation(std::int64_t first, std::int64_t count, Plant plant) {
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    try {
      simulate(seed, plant);
    } catch (const Violation& violation) {
      return std::string(violation.what()) + " (seed " + std::to_string(seed) + ")";
    }
  }
  return "";
}

std::int64_t setting(const char* variable, std::int64_t usual) {
  return parse_integer(io::environment_variable(variable).value_or("")).value_or(usual);
}

TEST(Simulation, HoldsEveryInvariantAndEndsAllWork) {
  EXPECT_EQ(
      first_violation(setting("TUNEMQ_FIRST_SEED", 0), setting("TUNEMQ_SEEDS", 1000), Plant::none),
      "");
}

TEST(Simulation, CatchesPlantedBugs) {
  for (const auto& [plant, invariant] : {std::pair{Plant::send_before_commit, "1:"},
                                         {Plant::unfenced_commit, "2:"},
                                         {Plant::lossy_journal, "3:"},
                                         {Plant::renumbered_records, "5:"},
                                         {Plant::overstated_room, "6:"},
                                         {Plant::checkpoint_too_soon, "7:"},
                                         {Plant::unsliced_work, "10:"},
                                         {Plant::forgotten_exit, "work did not end"}}) {
    EXPECT_THAT(first_violation(0, 500, plant), testing::StartsWith(invariant));
  }
}

}  // namespace
}  // namespace tunemq::simulation
