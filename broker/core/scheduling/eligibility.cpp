#include "broker/core/scheduling/eligibility.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tunemq::broker {
namespace {

constexpr std::int64_t kMaxSlots = 1'000'000;

Needs least_needs(const Spec& spec) {
  const auto least = [](const Quantity& quantity, Amount floor) {
    return quantity.parameter.empty() ? Amount::of(quantity.number) : floor;
  };
  const Resources& asked = spec.resources;
  return {{least(asked.cpus, Amount{1}), least(asked.gpus, {}), least(asked.xpus, {})}};
}

}  // namespace

bool takes_work_of(const Agent& agent, const Experiment& experiment) {
  const Inventory& inventory = agent.status.inventory;
  return agent.heard && !agent.draining && !agent.status.leaving &&
         (!inventory.experiment || *inventory.experiment == experiment.name ||
          std::ranges::count(inventory.more_experiments, experiment.name) > 0);
}

std::optional<std::string> missing_requirement(const Agent& agent, const Experiment& experiment) {
  const Spec& spec = *experiment.spec;
  const Inventory& has = agent.status.inventory;
  for (const std::string& feature : experiment.required_features) {
    if (std::ranges::count(has.features, feature) == 0) {
      return fmt::format(
          "the feature `{}`, which needs a newer tunemq (tunemq agents shows each one's version)",
          feature);
    }
  }
  for (const auto& [key, value] : spec.resources.labels) {
    const auto label = has.labels.find(key);
    if (label == has.labels.end() || label->second != value) {
      return fmt::format("the label {}={}", key, value);
    }
  }
  // An agent that is tied to an experiment was started by its client, whose Python it uses.
  if (spec.function && !has.experiment &&
      std::ranges::count(has.pythons, spec.function->python) == 0) {
    return fmt::format("Python {}, which the function was pickled with", spec.function->python);
  }
  if (spec.sandbox.level == SandboxLevel::strict && !has.strict_sandbox) {
    return "a strict sandbox (tunemq doctor shows what a machine can enforce)";
  }
  if (!spec.sandbox.network && !has.network_isolation) {
    return "a way to cut off the network (tunemq doctor shows what a machine can enforce)";
  }
  return std::nullopt;
}

bool is_eligible(const Agent& agent, const Experiment& experiment) {
  return takes_work_of(agent, experiment) && !missing_requirement(agent, experiment);
}

std::int64_t fits_in(Capacity capacity, const Demand& demand, std::int64_t enough) {
  std::int64_t count = 0;
  while (count < enough && take(capacity, demand)) ++count;
  return count;
}

std::int64_t count_fits(const State& state, const Experiment& experiment, const Demand& demand,
                        std::int64_t enough) {
  std::int64_t count = 0;
  for (const auto& [id, agent] : state.agents) {
    if (count == enough) break;
    if (is_eligible(agent, experiment)) {
      count += fits_in(agent.status.inventory.capacity, demand, enough - count);
    }
  }
  return count;
}

bool has_fixed_needs(const Spec& spec) {
  const auto fixed = [](const Quantity& quantity) { return quantity.parameter.empty(); };
  const Resources& asked = spec.resources;
  return fixed(asked.cpus) && fixed(asked.gpus) && fixed(asked.xpus) && fixed(asked.memory) &&
         fixed(spec.workers) &&
         std::ranges::all_of(asked.custom, [&](const auto& one) { return fixed(one.second); });
}

Result<Needs> needs_of(const State& state, const Experiment& experiment, const Params* params) {
  const Spec& spec = *experiment.spec;
  Result<Needs> needs = params != nullptr       ? resolve_needs(spec, *params)
                        : has_fixed_needs(spec) ? resolve_needs(spec, {})
                                                : least_needs(spec);
  if (needs && spec.resources.fallback_to_cpu &&
      count_fits(state, experiment, needs->demand, needs->workers) < needs->workers) {
    needs->demand.gpus = needs->demand.xpus = {};
  }
  return needs;
}

std::int64_t count_slots(const State& state, const Experiment& experiment) {
  auto needs = needs_of(state, experiment, nullptr);
  if (!needs) return 0;
  if (!experiment.spec->resources.cpus.parameter.empty()) needs->demand.cpus = Amount::whole(1);
  return count_fits(state, experiment, needs->demand, kMaxSlots) / needs->workers;
}

}  // namespace tunemq::broker
