/// Starts supervisor processes, and keeps idle ones for the next trial.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "agent/supervisor/channel.hpp"
#include "agent/workspace/agent_folder.hpp"
#include "io/process/process.hpp"

namespace tunemq::agent {

/// Describes the fork server that a supervisor keeps between trials.
struct WarmProcess {
  std::string key;             ///< Names its fork server. Empty if it has none.
  bool holds_devices = false;  ///< Trials ran in the server itself, so it may have device memory.
};

/// One supervisor process.
struct SupervisorProcess {
  io::Child child;
  supervisor::Channel channel;
  std::string stack_file;
  WarmProcess warm_process;
  Seconds idle_since{};
  std::int64_t generation = 0;  ///< Of the agent's folder, which holds its stack file.
};

/// The agent is a subreaper too. If a supervisor is killed, its processes therefore become the
/// agent's children, and the pool kills them.
class SupervisorPool {
 public:
  /// Fails if tunemq-supervisor is not beside this program.
  static Result<SupervisorPool> open(const AgentFolder& agent_folder, std::size_t max_idle);
  SupervisorPool(SupervisorPool&& other) noexcept = default;
  SupervisorPool& operator=(SupervisorPool&&) = delete;
  /// Waits until every process is gone.
  ~SupervisorPool();

  /// An idle supervisor with the same key, or else a new one.
  Result<SupervisorProcess> take(const WarmProcess& warm_process);
  /// Keeps a supervisor whose tree is gone, for a later take().
  void give_back(SupervisorProcess process, Seconds now);
  /// Closes its channel, on which it ends whatever it runs, and exits.
  void retire(SupervisorProcess process);
  /// Retires the idle supervisors that may hold device memory, except those with this key, and says
  /// whether they have all exited.
  bool free_devices(const std::string& except_key);
  /// Kills the processes whose supervisor has died, and says whether none is left.
  bool kill_orphans();
  void advance(Seconds now);

 private:
  struct Retired {
    io::Child child;
    Seconds deadline;
    bool holds_devices = false;
  };

  SupervisorPool(const AgentFolder& agent_folder, std::string program, std::size_t max_idle)
      : agent_folder_(&agent_folder), program_(std::move(program)), max_idle_(max_idle) {}
  void retire_idle(const std::function<bool(const SupervisorProcess&)>& chosen);

  const AgentFolder* agent_folder_;
  std::string program_;
  std::size_t max_idle_;
  std::int64_t started_ = 0;
  std::list<SupervisorProcess> idle_;  ///< The most recently used first.
  std::list<Retired> retired_;
  std::vector<int> pids_;          ///< The supervisors that are not yet reaped.
  bool may_have_orphans_ = false;  ///< A supervisor was killed, and its tree may be left.
};

}  // namespace tunemq::agent
