#pragma once

#include "agent/core/reconciler.hpp"
#include "tests/simulation/checker.hpp"

namespace tunemq::simulation {

/// A machine around the real Reconciler, with make-believe trial processes. Its agent crashes,
/// freezes and is asked to leave, and each time comes back as a new one.
class AgentNode final : private agent::ResourceAllocator {
 public:
  /// One that is `broken` fails every trial.
  AgentNode(World& world, Checker& checker, Inventory inventory, bool broken);

  void step();

 private:
  struct Process {
    WantedWorker wanted;
    bool uses_socket = false;
    bool asks = false;  ///< It has yet to ask for its parameters.
    double step = 0;
    double last_step = 0;
    bool awaits_answer = false;
    bool exiting = false;
    bool gone = false;
    Seconds due{};
    std::vector<Checkpoint> uploads;
  };

  std::optional<WorkerStarted> reserve(const WantedWorker& wanted) override;
  void release(const WorkerId& worker) override;
  Capacity free() override { return free_; }
  std::optional<std::string> note() override { return std::nullopt; }

  void boot();
  void carry_out(const agent::Action& action);
  /// Says whether the process is done with.
  bool run(Process& process, agent::Worker& worker);
  void report(Process& process, agent::Worker& worker);
  void ask(const Process& process, agent::Worker& worker);
  void send(Status status);

  World& world_;
  Checker& checker_;
  Inventory inventory_;
  bool broken_;
  std::string address_;  ///< Of its present life.
  Link link_;
  std::optional<agent::Reconciler> reconciler_;
  Capacity free_;
  std::map<WorkerId, Capacity> reserved_;
  std::map<WorkerId, Process> processes_;
  std::int64_t lives_ = 0;
  Seconds away_until_{};
};

}  // namespace tunemq::simulation
