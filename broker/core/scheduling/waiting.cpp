#include "broker/core/scheduling/waiting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/scheduling/bad_agents.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::broker {
namespace {

constexpr std::size_t kHoldersNamed = 3;

/// One resource of a demand, beside the most that any agent has of it.
struct ResourceNeed {
  std::string key;
  double needed = 0;
  double largest = 0;

  [[nodiscard]] std::string show(double amount) const {
    return key == "memory" ? format_size(static_cast<std::int64_t>(amount)) : format_number(amount);
  }
};

std::vector<ResourceNeed> compare(const Demand& demand, const std::vector<const Agent*>& agents) {
  std::vector<ResourceNeed> resources;
  const auto add = [&](const std::string& key, double needed, const auto& amount_in) {
    if (needed == 0) return;
    ResourceNeed& resource = resources.emplace_back(ResourceNeed{key, needed});
    for (const Agent* agent : agents) {
      resource.largest = std::max(resource.largest, amount_in(agent->status.inventory.capacity));
    }
  };
  add("cpus", demand.cpus.number(), [](const Capacity& has) { return total(has.cpus).number(); });
  add("gpus", demand.gpus.number(), [](const Capacity& has) { return total(has.gpus).number(); });
  add("xpus", demand.xpus.number(), [](const Capacity& has) { return total(has.xpus).number(); });
  add("memory", static_cast<double>(demand.memory),
      [](const Capacity& has) { return static_cast<double>(has.memory); });
  for (const auto& entry : demand.custom) {
    add(entry.first, entry.second.number(), [&](const Capacity& has) {
      const auto found = has.custom.find(entry.first);
      return found == has.custom.end() ? 0 : found->second.number();
    });
  }
  return resources;
}

std::string describe(const Needs& needs) {
  std::vector<std::string> parts;
  for (const ResourceNeed& resource : compare(needs.demand, {})) {
    parts.push_back(fmt::format("{}: {}", resource.key, resource.show(resource.needed)));
  }
  const std::string each = join(parts, ", ");
  return needs.workers == 1
             ? each
             : fmt::format("{}, each with {}", counted(needs.workers, "worker"), each);
}

std::vector<const Agent*> serving(const State& state, const Experiment& experiment) {
  std::vector<const Agent*> agents;
  for (const auto& [id, agent] : state.agents) {
    if (takes_work_of(agent, experiment)) agents.push_back(&agent);
  }
  return agents;
}

/// Why the agents, of which there are some, could not run a trial even if they were idle.
std::optional<std::string> why_impossible(const State& state, const Experiment& experiment,
                                          const Needs& needs) {
  const std::int64_t fits = count_fits(state, experiment, needs.demand, needs.workers);
  if (fits == needs.workers) return std::nullopt;

  std::vector<const Agent*> agents = serving(state, experiment);
  const std::optional<std::string> requirement = missing_requirement(*agents.front(), experiment);
  std::erase_if(agents, [&](const Agent* agent) {
    return missing_requirement(*agent, experiment).has_value();
  });
  if (agents.empty()) return fmt::format("no agent has {}", *requirement);
  for (const ResourceNeed& resource : compare(needs.demand, agents)) {
    if (resource.needed > resource.largest) {
      return fmt::format("a trial needs {}: {}, and the largest agent has {}", resource.key,
                         resource.show(resource.needed), resource.show(resource.largest));
    }
  }
  return fmt::format("a trial needs {}, and {}", describe(needs),
                     fits == 0 ? "no one agent has all of that"
                               : fmt::format("the agents have room for {} in all", fits));
}

/// Names the other experiments that hold room on these agents: "; it is held by 'a' (ann)".
std::string who_holds_room(const State& state, const Experiment& experiment,
                           const std::vector<const Agent*>& agents) {
  std::set<ExperimentId> holders;
  for (const Agent* agent : agents) {
    if (holders.size() > kHoldersNamed) break;
    if (!is_eligible(*agent, experiment)) continue;
    for (const auto& [worker, assigned] : agent->assigned) {
      if (assigned.experiment != experiment.id) holders.insert(assigned.experiment);
    }
  }
  if (holders.empty()) return "";
  std::vector<std::string> names;
  bool outranks = false;
  for (const ExperimentId& id : holders) {
    const Experiment& other = state.loaded.at(id);
    outranks |= other.spec->priority < experiment.spec->priority;
    names.push_back(other.owner ? fmt::format("'{}' of {}", other.name, *other.owner)
                                : fmt::format("'{}'", other.name));
  }
  std::ranges::sort(names);
  if (names.size() > kHoldersNamed) {
    names.resize(kHoldersNamed);
    names.emplace_back("others");
  }
  const char* advice = experiment.spec->preempt
                           ? ", and is taken from lower priorities after their grace"
                           : "; `preempt: true` would take it from lower priorities";
  return fmt::format("; the room is held by {}{}", join(names, ", "), outranks ? advice : "");
}

/// Why none of the experiment's trials may start, whatever the agents.
std::optional<std::string> why_held(const State& state, const Experiment& experiment) {
  if (experiment.ending) return "the experiment is ending";
  if (experiment.state == ExperimentState::paused) return "the experiment is paused";
  if (experiment.rerun) return "its trials are being made ready to run again";
  if (experiment.awaits_inputs()) {
    return fmt::format("it runs after {}, which must complete first",
                       join(awaited_inputs(state, experiment), " and "));
  }
  if (state.health.full) return join(state.health.warnings, "; ");
  return std::nullopt;
}

}  // namespace

std::string why_limited(const Experiment& experiment) {
  const std::int64_t limit = *experiment.plan.concurrency;
  if (experiment.spec->concurrency) return fmt::format("concurrency is {}", limit);
  if (shares_metrics_file(*experiment.spec)) {
    return "trials run one at a time, since they all write the same metrics_file; put {trial_dir} "
           "in its path, or set isolate_cwd: true";
  }
  return fmt::format(
      "at most {} trials run at once, so that the searcher can learn from results; set concurrency "
      "to change that",
      limit);
}

std::string why_waiting(const State& state, const LoadedExperiment& experiment,
                        const Trial* trial) {
  const Spec& spec = *experiment.spec;
  if (trial != nullptr && trial->live) return "it is next in line on its agent";
  if (auto reason = why_held(state, experiment)) return *std::move(reason);
  if (trial == nullptr && experiment.plan.method == SearchMethod::external) {
    return "no client has added more parameter sets";
  }
  if (!spec.runs_on_agents()) return "no client has asked for a trial";
  if (trial == nullptr && !experiment.policy->next_bracket())
    return "the present bracket must end first";
  const std::vector<const Agent*> agents = serving(state, experiment);
  if (agents.empty()) return "no agent is connected";

  const auto needs = needs_of(state, experiment, trial != nullptr ? &trial->params : nullptr);
  if (!needs) return needs.failure().message;
  if (auto reason = why_impossible(state, experiment, *needs)) return *std::move(reason);
  if (experiment.plan.concurrency &&
      std::ssize(experiment.running) >= *experiment.plan.concurrency) {
    return why_limited(experiment);
  }
  if (trial == nullptr && experiment.sampling.request != 0) {
    return "the searcher is choosing parameters";
  }
  if (const std::string* avoided =
          trial != nullptr ? agent_to_avoid(state, experiment, *trial, needs->demand) : nullptr) {
    return fmt::format("it waits for another agent than {}, on which it failed", *avoided);
  }
  const AgentNames held_back = agents_held_back(state, experiment);
  if (std::ranges::all_of(agents, [&](const Agent* one) {
        return held_back.contains(one->status.inventory.name);
      })) {
    return "every connected agent is set aside; start another, or mend one and it is tried again";
  }
  const bool all_blocked_by_other_agents =
      std::ranges::all_of(agents, [](const Agent* one) { return one->status.note.has_value(); });
  const std::string busy = fmt::format("no agent has room free for {}", describe(*needs));
  return all_blocked_by_other_agents ? fmt::format("{}: {}", busy, *agents.front()->status.note)
                                     : busy + who_holds_room(state, experiment, agents);
}

bool is_unplaceable(const State& state, const LoadedExperiment& experiment) {
  if (!may_start_trials(state, experiment) || !experiment.spec->runs_on_agents() ||
      !experiment.running.empty() || experiment.sampling.request != 0 ||
      serving(state, experiment).empty()) {
    return false;
  }
  // Placement has passed over what it could, so if the oldest waiting trial is stuck, all are.
  const Params* params =
      experiment.waiting.empty() ? nullptr : &experiment.trial(*experiment.waiting.begin()).params;
  if (params == nullptr && sets_left(experiment) == 0) return false;
  const auto needs = needs_of(state, experiment, params);
  if (!needs || !why_impossible(state, experiment, *needs)) return false;
  if (has_fixed_needs(*experiment.spec)) return true;
  // Another may fit once other experiments, or other agents on the host, leave room.
  return std::ranges::all_of(state.agents, [&](const auto& entry) {
    const Status& status = entry.second.status;
    return !takes_work_of(entry.second, experiment) || status.free == status.inventory.capacity;
  });
}

}  // namespace tunemq::broker
