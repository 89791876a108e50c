/// Builds the request with which a supervisor starts a trial or a `setup` script. To the command
/// and environment of trial_command.hpp it adds cores, the fork server and the strict sandbox.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/agent.hpp"
#include "agent/core/actions.hpp"
#include "agent/host/cgroups.hpp"
#include "agent/launch/reservations.hpp"
#include "agent/launch/sandbox.hpp"
#include "agent/launch/trial_command.hpp"
#include "agent/processes/supervisor_pool.hpp"
#include "agent/supervisor/messages.hpp"
#include "agent/workspace/agent_folder.hpp"

namespace tunemq::agent {

class Launcher {
 public:
  struct TrialLaunch {
    supervisor::LaunchRequest request;
    WarmProcess warm_process;  ///< Which idle supervisors can take the request.
  };

  /// `environment` is the agent's own, of which trials inherit a part.
  Launcher(const AgentOptions& options, const AgentFolder& agent_folder,
           const Variables& environment, Result<StrictSandbox> sandbox);

  /// Fails if the spec asks for a sandbox that this machine cannot give.
  Result<TrialLaunch> for_trial(const ParsedPlan& plan, const WantedWorker& wanted,
                                const WorkerReservation& reserved, const TrialPaths& paths);
  /// Fails in the same case. `temporary` becomes the $TMPDIR of a strict script.
  Result<supervisor::LaunchRequest> for_setup(const Spec& spec, const std::string& workdir,
                                              const std::string& temporary) const;

  /// A control group for a strict trial with this limit on memory, if the agent can make one.
  [[nodiscard]] std::optional<Cgroup> make_cgroup(std::int64_t memory);

  [[nodiscard]] const Result<StrictSandbox>& sandbox() const { return sandbox_; }

  /// Starts each of this plan's trials in a fresh process from now on, and logs the reason once.
  void stop_forking(const ParsedPlan& plan, const std::string& reason);

 private:
  /// The command of the fork server for `command`, if its trials are to be forked.
  [[nodiscard]] std::optional<std::vector<std::string>> fork_server_command(
      const ParsedPlan& plan, const std::vector<std::string>& command, const TrialPaths& paths);

  Result<> add_strict_sandbox(supervisor::LaunchRequest& request,
                              supervisor::SandboxRules rules) const;

  const AgentFolder* agent_folder_;
  Result<StrictSandbox> sandbox_;
  std::optional<Cgroups> cgroups_ = Cgroups::find();
  std::vector<std::string> hidden_paths_;  ///< What strict trials may not read.
  Variables inherited_;
  /// The shared variables of recent trials, ready to send, by environment_key().
  std::map<std::string, std::string> environments_;
  std::set<std::string> unforked_plans_;
};

}  // namespace tunemq::agent
