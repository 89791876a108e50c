#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/agent.hpp"
#include "agent/core/actions.hpp"
#include "agent/execution/reservations.hpp"
#include "agent/execution/sandbox.hpp"
#include "agent/execution/supervisor_pool.hpp"
#include "agent/host/cgroups.hpp"
#include "agent/supervisor/messages.hpp"
#include "agent/workspace/agent_folder.hpp"

namespace tunemq::agent {

/// Where one worker's files are.
struct TrialPaths {
  std::string workdir;
  std::string trial_dir;
  std::string support_dir;  ///< A folder for the rest, which is made only if something needs it.
  std::optional<std::string> checkpoint;
  std::string payload;
  std::string python;

  [[nodiscard]] std::string params_file() const { return support_dir + "/params.json"; }
  /// A strict trial's $TMPDIR.
  [[nodiscard]] std::string temporary() const { return support_dir + "/tmp"; }
};

/// Turns a spec and a worker into what a supervisor runs: words, environment and limits.
class Launcher {
 public:
  struct Prepared {
    supervisor::LaunchRequest launch;
    WarmProcess warm_process;
  };

  /// `environment` is the agent's own, of which trials get a part.
  Launcher(const AgentOptions& options, const AgentFolder& agent_folder,
           const Variables& environment, Result<StrictSandbox> sandbox);

  /// Each fails if the spec asks for a sandbox that this machine cannot give.
  Result<Prepared> for_trial(const Job& job, const WantedWorker& wanted,
                             const WorkerReservation& reserved, const TrialPaths& paths);
  Result<supervisor::LaunchRequest> for_setup(const Spec& spec, const std::string& workdir,
                                              const std::string& temporary) const;

  /// A control group for a strict trial with this limit on memory, if the agent can make one.
  [[nodiscard]] std::optional<Cgroup> make_cgroup(std::int64_t memory);

  [[nodiscard]] const Result<StrictSandbox>& sandbox() const { return sandbox_; }

  /// Starts this plan's trials afresh from now on, and says why, once.
  void stop_forking(const Job& job, const std::string& reason);

 private:
  [[nodiscard]] Variables shared_variables(const Spec& spec, const Confinement& confinement,
                                           const std::string& workdir) const;
  [[nodiscard]] std::optional<std::vector<std::string>> server_words(
      const Job& job, const std::vector<std::string>& command, const TrialPaths& paths);

  Result<> add_strict_sandbox(supervisor::LaunchRequest& launch,
                              supervisor::SandboxRules sandbox) const;

  const AgentFolder* agent_folder_;
  Result<StrictSandbox> sandbox_;
  std::optional<Cgroups> cgroups_ = Cgroups::find();
  std::vector<std::string> hidden_;  ///< From strict trials.
  Variables inherited_;
  std::map<std::string, std::string> environments_;  ///< Of recent trials, ready to send.
  std::set<std::string> unforked_plans_;
};

}  // namespace tunemq::agent
