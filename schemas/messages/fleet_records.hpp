/// What users read back of the agents, of the broker, and of those who use it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trial_records.hpp"

namespace tunemq {

/// An agent's name, resources and abilities. They do not change while the agent runs.
struct Inventory {
  std::string name;
  std::string host;
  Capacity capacity;
  Placement ids;  ///< Of the cores and devices, in the order of `capacity`.
  std::map<std::string, std::string> labels;
  std::vector<std::string> pythons;           ///< The versions that it can run, such as "3.11".
  bool strict_sandbox = false;                ///< It can enforce `sandbox: strict`.
  bool network_isolation = false;             ///< It can enforce `network: false`.
  std::optional<std::string> experiment;      ///< It takes trials of this experiment only.
  std::optional<std::string> version;         ///< Its release. Agents of 0.1.0 do not say.
  std::vector<std::string> features;          ///< See schemas/spec/agent_features.hpp.
  std::vector<std::string> more_experiments;  ///< With `experiment`: it takes trials of these too.

  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("host", self.host);
    field("capacity", self.capacity);
    field("ids", self.ids);
    field("labels", self.labels);
    field("pythons", self.pythons);
    field("strict_sandbox", self.strict_sandbox);
    field("network_isolation", self.network_isolation);
    field("experiment", self.experiment);
    field("version", self.version);
    field("features", self.features);
    field("more_experiments", self.more_experiments);
  }
};

struct RunningWorker {
  std::string experiment;
  TrialNumber trial = 0;
  std::int64_t rank = 0;
  Placement placement;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("trial", self.trial);
    field("rank", self.rank);
    field("placement", self.placement);
  }
};

/// An agent that gets no trials of an experiment for now, since it fails what others complete.
struct SetAside {
  std::string agent;
  std::string experiment;
  std::string reason;  ///< A sentence that names the agent and its error.

  static void fields(auto& self, auto& field) {
    field("agent", self.agent);
    field("experiment", self.experiment);
    field("reason", self.reason);
  }
};

/// An agent as `tunemq agents` shows it.
struct AgentRecord {
  Inventory inventory;
  Capacity free;
  bool draining = false;
  std::vector<RunningWorker> running;
  /// Why it takes no trials now, as when other agents on its host hold every core.
  std::optional<std::string> note;
  std::vector<SetAside> set_aside;

  static void fields(auto& self, auto& field) {
    Inventory::fields(self.inventory, field);
    field("free", self.free);
    field("draining", self.draining);
    field("running", self.running);
    field("note", self.note);
    field("set_aside", self.set_aside);
  }
};

/// What one experiment runs, and what more it could run at once if there were room.
struct ExperimentDemand {
  std::string experiment;
  Demand each;  ///< Of one worker. Where parameters decide that, of the next trial.
  std::map<std::string, std::string> labels;  ///< That an agent must have.
  std::int64_t workers = 1;                   ///< Of one trial.
  std::int64_t running = 0;                   ///< Trials.
  /// Trials that wait for nothing but room, up to 10,000. Paused and capped ones do not count, nor
  /// do those that none of the connected agents could ever run.
  std::int64_t runnable = 0;
  /// Those last ones, which wait for another kind of agent. A pool that has no agent may be it.
  std::int64_t unplaceable = 0;

  static void fields(auto& self, auto& field) {
    field("experiment", self.experiment);
    field("each", self.each);
    field("labels", self.labels);
    field("workers", self.workers);
    field("running", self.running);
    field("runnable", self.runnable);
    field("unplaceable", self.unplaceable);
  }
};

/// What is wrong with the broker's stores or its peers.
struct Health {
  std::vector<std::string> warnings;  ///< Each names a cause and what to do.
  bool full = false;                  ///< A store is so full that new work waits.

  static void fields(auto& self, auto& field) {
    field("warnings", self.warnings);
    field("full", self.full);
  }
};

/// What a key may do.
enum class Role : std::uint8_t {
  admin,   ///< Everything. Keys without a role, Unix sockets and a broker without keys have this.
  user,    ///< Submit, read, and change its own experiments.
  agent,   ///< Run trials.
  reader,  ///< Read.
};
constexpr auto enum_names(Role /*tag*/) {
  return std::to_array<std::string_view>({"admin", "user", "agent", "reader"});
}

/// Who sent a message.
struct Caller {
  std::string name;  ///< Of the key; empty if there is none.
  Role role = Role::admin;
};

/// One change that someone made.
struct AuditRecord {
  std::int64_t id = 0;  ///< Counts from 1, with no gap.
  Seconds time{};       ///< Unix time.
  std::string who;      ///< The name of the key; empty if there was none.
  std::string action;   ///< Such as `submit`, `update`, `cancel`, `delete` or `drain`.
  std::string target;   ///< The name of the experiment or the agent.
  std::string detail;

  static void fields(auto& self, auto& field) {
    field("id", self.id);
    field("time", self.time);
    field("who", self.who);
    field("action", self.action);
    field("target", self.target);
    field("detail", self.detail);
  }
};

}  // namespace tunemq
