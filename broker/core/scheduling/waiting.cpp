#include "broker/core/scheduling/waiting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/metrics.hpp"

namespace tunemq::broker {
namespace {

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
  if (experiment.state == ExperimentState::paused) return "the experiment is paused";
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
  const bool all_blocked_by_other_agents =
      std::ranges::all_of(agents, [](const Agent* one) { return one->status.note.has_value(); });
  const std::string busy = fmt::format("no agent has room free for {}", describe(*needs));
  return all_blocked_by_other_agents ? fmt::format("{}: {}", busy, *agents.front()->status.note)
                                     : busy;
}

bool is_unplaceable(const State& state, const LoadedExperiment& experiment) {
  if (experiment.state != ExperimentState::running || !experiment.spec->runs_on_agents() ||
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
