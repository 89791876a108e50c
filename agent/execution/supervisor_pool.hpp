#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "agent/supervisor/channel.hpp"
#include "agent/workspace/agent_folder.hpp"
#include "io/process/process.hpp"

namespace tunemq::agent {

/// What a supervisor keeps between trials.
struct WarmProcess {
  std::string key;             ///< Names its fork server. Empty if it has none.
  bool holds_devices = false;  ///< Trials ran in the server itself, so it may have device memory.
};

/// One supervisor process.
struct SupervisorProcess {
  io::Child process;
  supervisor::Channel channel;
  std::string stack_file;
  WarmProcess warm_process;
  Seconds idle_since{};
};

/// Starts supervisors, and keeps idle ones for the next trial. The agent is a subreaper too, so
/// the tree of a supervisor that was killed falls to it, and is ended here.
class SupervisorPool {
 public:
  /// Fails if tunemq-supervisor is not beside this program.
  static Result<SupervisorPool> open(const AgentFolder& agent_folder, std::size_t most_idle);
  SupervisorPool(SupervisorPool&& other) noexcept = default;
  SupervisorPool& operator=(SupervisorPool&&) = delete;
  /// Waits until every process is gone.
  ~SupervisorPool();

  /// An idle one with the same key, else a new one.
  Result<SupervisorProcess> take(const WarmProcess& warm_process);
  /// Its tree is gone.
  void give_back(SupervisorProcess one, Seconds now);
  /// Closes its channel, on which it ends whatever it runs, and exits.
  void retire(SupervisorProcess one);
  /// Retires those that may hold devices, but for one key. True once they are gone.
  bool free_devices(const std::string& except_key);
  /// Kills what no supervisor watches. True once nothing of the kind is left.
  bool kill_orphans();
  void advance(Seconds now);

 private:
  struct Retired {
    io::Child process;
    Seconds deadline;
    bool holds_devices = false;
  };

  SupervisorPool(const AgentFolder& agent_folder, std::string program, std::size_t most_idle)
      : agent_folder_(&agent_folder), program_(std::move(program)), most_idle_(most_idle) {}
  void retire_idle(const std::function<bool(const SupervisorProcess&)>& chosen);

  const AgentFolder* agent_folder_;
  std::string program_;
  std::size_t most_idle_;
  std::int64_t started_ = 0;
  std::list<SupervisorProcess> idle_;  ///< The most recently used first.
  std::list<Retired> retired_;
  std::vector<int> pids_;  ///< Of all supervisors that are not yet reaped.
  bool orphans_ = false;   ///< A supervisor was killed, and its tree may be left.
};

}  // namespace tunemq::agent
