/// A seed picks a workload and its faults. After a while the faults stop, and all work must end.
/// TUNEMQ_SEEDS sets how many seeds run, and TUNEMQ_FIRST_SEED replays one that failed.
#include <gmock/gmock.h>

#include <deque>

#include "io/process/process.hpp"
#include "schemas/base/text.hpp"
#include "schemas/codec/codec.hpp"
#include "schemas/spec/spec_text.hpp"
#include "tests/simulation/agent_node.hpp"
#include "tests/simulation/broker_node.hpp"

namespace tunemq::simulation {
namespace {

constexpr Seconds kStep{0.1};
constexpr Seconds kTimeToHeal{300};

std::string pick(World& world, const std::vector<std::string>& options) {
  return options[world.random.below(options.size())];
}

Value random_spec(World& world, const std::string& name) {
  const std::string search = "minimize: loss, params: {x: {uniform: [0, 1]}}, ";
  const std::string trials = search + "trials: " + std::to_string(world.between(1, 6)) + ", ";
  const std::string hyperband = trials + "search: random, early_stopping: {method: hyperband, ";
  const std::string kind = pick(
      world, {"params: {n: {int: [1, 30]}}", "params: {n: [1, 2, 3]}, retries: 1",
              trials + "search: {method: tpe, startup: 2}",
              trials + "search: random, repeats: 2, stop: {failures: 2}",
              trials + "search: random, early_stopping: {method: asha, max_step: 4, reduction: 2}",
              trials + "search: random, early_stopping: median, checkpoints: {keep_best: 1}",
              hyperband + "max_step: 4, reduction: 2}, retries: 1",
              hyperband + "max_step: 3, rungs: synchronous, brackets: sequential}",
              hyperband + "max_step: auto}",
              search + "early_stopping: {method: pbt, max_step: 3, population: 3}"});
  const std::string needs =
      pick(world, {"", "", ", concurrency: 1", ", workers: 2", ", resources: {gpus: 0.5}",
                   ", resources: {cpus: 2}", ", resources: {cpus: 0.5}, priority: 1"});
  return *parse_value_text("{name: " + name + ", command: train, " + kind + needs + "}");
}

/// Sends its requests in turn, each again and again until it is answered.
class ClientNode {
 public:
  ClientNode(World& world, Checker& checker, const std::string& name)
      : world_(world), checker_(checker), name_(name), due_(world.within(1)) {
    add(request::Submit{.key = name, .spec = random_spec(world, name), .fresh = world.chance(0.5)});
    const std::int64_t habit = world.between(0, 7);
    if (habit == 0) add(request::StopTrial{name, 0});
    if (habit == 1 || habit == 2) add(request::Control{name, request::Action::cancel});
    if (habit == 2) add(request::Control{name, request::Action::resume});
  }

  void step() {
    for (const Packet& packet : world_.receive(name_)) {
      link_.on_heard(world_);
      Envelope envelope = *open_envelope(packet.frame);
      if (envelope.id != answered_ + 1) continue;
      const Result<Document> reply = read_reply(std::move(envelope));
      if (answered_ == 0) {
        checker_.on_submitted(decode<request::Submit::Reply>(reply)->status.id);
      }
      ++answered_;
      due_ = world_.within(3);
    }
    if (done() || world_.now() < due_) return;
    world_.send(name_, link_.broker(world_), frames_[static_cast<std::size_t>(answered_)]);
    due_ = world_.now() + Seconds{0.5};
  }

  [[nodiscard]] bool done() const { return answered_ == std::ssize(frames_); }

 private:
  template <class Request>
  void add(const Request& request) {
    frames_.push_back(seal(request, std::ssize(frames_) + 1));
  }

  World& world_;
  Checker& checker_;
  std::string name_;
  Link link_;
  std::vector<std::string> frames_;
  std::int64_t answered_ = 0;
  Seconds due_;
};

void simulate(std::int64_t seed, Plant plant) {
  World world{seed, plant};
  world.severity = 3 * world.random.uniform();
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
                                  .capacity = {.cpus = cpus, .gpus = {Amount::whole(1)}}});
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
                                         {Plant::forgotten_exit, "work did not end"}}) {
    EXPECT_THAT(first_violation(0, 500, plant), testing::StartsWith(invariant));
  }
}

}  // namespace
}  // namespace tunemq::simulation
