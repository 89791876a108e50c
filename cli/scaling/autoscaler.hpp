/// Decides how many agents a pool should have, and which of them to drain. It does no I/O.
///
/// The pool grows at once, and shrinks to the largest size that was needed within the cooldown. To
/// shrink, it drains agents, and lowers the number for the engine (compose, Slurm) only as they
/// exit. So the engine has no reason to end a busy one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schemas/base/units.hpp"
#include "schemas/messages/fleet_records.hpp"

namespace tunemq::cli {

struct ScalingRules {
  std::int64_t min = 0;
  std::int64_t max = 1;
  Seconds cooldown{};
  /// The wait after the first failure of the command. It doubles with each further one.
  Seconds retry{};
  /// The longest such wait. The command is also repeated this often while agents are missing.
  Seconds repeat{};
  /// The pool is the agents that have all of these, less those that serve one experiment only.
  std::map<std::string, std::string> labels;
};

struct ScalingStep {
  std::vector<std::string> drain;  ///< Names of agents.
  /// Run the command with this number, and then call `on_command_ended`.
  std::optional<std::int64_t> agents;
  /// Experiments whose trials wait, but fit no agent of the pool.
  std::vector<std::string> unfit;
};

class Autoscaler {
 public:
  explicit Autoscaler(ScalingRules rules) : rules_(std::move(rules)) {}

  [[nodiscard]] ScalingStep on_poll(const std::vector<AgentRecord>& agents,
                                    const std::vector<ExperimentDemand>& demand, Seconds now);
  void on_command_ended(bool succeeded, Seconds now);
  /// Starts the cooldown again at the next poll, since nothing is known of the time in between.
  void on_poll_failed() { restarts_cooldown_ = true; }

 private:
  /// What an agent of the pool offers when it is idle.
  struct AgentKind {
    Capacity capacity;
    std::map<std::string, std::string> labels;
    bool operator==(const AgentKind&) const = default;
  };

  struct Pool {
    std::vector<const AgentRecord*> active;  ///< The least busy first.
    std::int64_t draining = 0;
    std::vector<AgentKind> kinds;
    /// By experiment, the workers that need no room here: they run on draining or other agents.
    std::map<std::string, std::int64_t> elsewhere;
  };

  [[nodiscard]] Pool find_pool(const std::vector<AgentRecord>& agents) const;
  [[nodiscard]] std::int64_t workers_per_agent(const ExperimentDemand& experiment) const;
  [[nodiscard]] std::int64_t agents_needed(const std::vector<ExperimentDemand>& demand,
                                           const Pool& pool, std::vector<std::string>& unfit) const;
  /// Notes what is needed now, and returns the most that was needed within the cooldown.
  [[nodiscard]] std::int64_t smooth(std::int64_t needed, const Pool& pool, Seconds now);
  [[nodiscard]] std::int64_t number_for_engine(std::int64_t size, const Pool& pool) const;

  ScalingRules rules_;
  std::vector<AgentKind> kinds_;               ///< As last seen, so they outlast an empty pool.
  std::map<std::int64_t, Seconds> needed_at_;  ///< When each size was last needed.
  /// When the last agent was drained beside each experiment that it could not run, for a reason
  /// that only the broker knows. Without this, the pool would start again for it at once.
  std::map<std::string, Seconds> given_up_at_;
  bool restarts_cooldown_ = true;
  std::optional<std::int64_t> asked_;  ///< The number in the latest command.
  Seconds command_ended_{};
  std::optional<Seconds> backoff_;  ///< Set while the latest command has failed.
};

}  // namespace tunemq::cli
