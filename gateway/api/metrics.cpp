#include "gateway/api/metrics.hpp"

#include <algorithm>
#include <cmath>

#include "gateway/api/prometheus_text.hpp"
#include "schemas/base/text.hpp"

namespace tunemq::gateway {
namespace {

constexpr double kTotalsResolution = 1e6;

/// Trials that wait, and those that are planned but have no parameters yet.
std::int64_t queue_depth(const ExperimentStatus& status) {
  if (is_finished(status.state)) return 0;
  std::int64_t created = 0;
  for (const auto& [state, count] : status.counts) created += count;
  const auto waiting = status.counts.find("waiting");
  return std::max<std::int64_t>(0, status.trials.value_or(created) - created) +
         (waiting == status.counts.end() ? 0 : waiting->second);
}

void write_experiments(PrometheusText& out, const std::vector<ExperimentStatus>& all) {
  out.family("experiments", "gauge", "Experiments in each state.");
  for (const std::string_view state : enum_names(ExperimentState{})) {
    out.sample(
        {{"state", std::string(state)}},
        std::ranges::count(all, enum_named<ExperimentState>(state), &ExperimentStatus::state));
  }
  out.family("trials", "gauge", "Trials in each state.");
  for (const ExperimentStatus& status : all) {
    for (const auto& [state, count] : status.counts) {
      out.sample({{"experiment", status.name}, {"state", state}}, count);
    }
  }
  out.family("queue_depth", "gauge", "Trials that have yet to start.");
  for (const auto& status : all) out.sample({{"experiment", status.name}}, queue_depth(status));
  out.family("experiment_bytes", "gauge", "The size of its events and files, uncompressed.");
  for (const auto& status : all) out.sample({{"experiment", status.name}}, status.size);
  out.family("experiment_owner", "gauge", "1, with the name of the key that submitted it.");
  for (const ExperimentStatus& status : all) {
    if (status.owner) out.sample({{"experiment", status.name}, {"owner", *status.owner}}, 1);
  }
  out.family("best_score", "gauge", "The score of the best trial.");
  for (const ExperimentStatus& status : all) {
    if (!status.best || !status.best->score) continue;
    out.sample({{"experiment", status.name}},
               status.best->mean_score.value_or(*status.best->score));
  }
}

std::map<std::string, double> amounts_of(const Capacity& capacity) {
  std::map<std::string, double> amounts{{"cpus", total(capacity.cpus).number()},
                                        {"gpus", total(capacity.gpus).number()},
                                        {"xpus", total(capacity.xpus).number()},
                                        {"memory_bytes", static_cast<double>(capacity.memory)}};
  for (const auto& [name, amount] : capacity.custom) amounts["custom." + name] = amount.number();
  return amounts;
}

void write_devices(PrometheusText& out, const AgentRecord& agent, const std::string& kind,
                   const std::vector<std::string>& ids, Shares Capacity::* shares) {
  const Shares& all = agent.inventory.capacity.*shares;
  const Shares& free = agent.free.*shares;
  for (std::size_t index = 0; index < std::min({ids.size(), all.size(), free.size()}); ++index) {
    out.sample({{"agent", agent.inventory.name}, {"kind", kind}, {"device", ids[index]}},
               (all[index] - free[index]).number());
  }
}

void write_agents(PrometheusText& out, const std::vector<AgentRecord>& agents) {
  out.family("agents", "gauge", "Agents that are connected.");
  out.sample({}, agents.size());
  out.family("agent_capacity", "gauge", "What each agent has of each resource.");
  for (const AgentRecord& agent : agents) {
    for (const auto& [resource, amount] : amounts_of(agent.inventory.capacity)) {
      out.sample({{"agent", agent.inventory.name}, {"resource", resource}}, amount);
    }
  }
  out.family("agent_reserved", "gauge", "What is reserved of each agent's resources.");
  for (const AgentRecord& agent : agents) {
    auto free = amounts_of(agent.free);
    for (const auto& [resource, amount] : amounts_of(agent.inventory.capacity)) {
      out.sample({{"agent", agent.inventory.name}, {"resource", resource}},
                 amount - free[resource]);
    }
  }
  out.family("device_reserved_ratio", "gauge", "The reserved part of each GPU and XPU.");
  for (const AgentRecord& agent : agents) {
    write_devices(out, agent, "gpu", agent.inventory.ids.gpus, &Capacity::gpus);
    write_devices(out, agent, "xpu", agent.inventory.ids.xpus, &Capacity::xpus);
  }
}

void write_set_aside(PrometheusText& out, const std::vector<AgentRecord>& agents) {
  out.family("agent_set_aside", "gauge", "1 while an agent gets no trials of an experiment.");
  for (const AgentRecord& agent : agents) {
    for (const SetAside& entry : agent.set_aside) {
      out.sample({{"agent", entry.agent}, {"experiment", entry.experiment}}, 1);
    }
  }
}

/// Adds up what the trials that `trials` counts reserve. An autoscaler takes an absent series for
/// a fault, so every resource that an agent or an experiment names has one.
void write_total(PrometheusText& out, const std::vector<ExperimentDemand>& demands,
                 const std::vector<AgentRecord>& agents, std::int64_t ExperimentDemand::* trials) {
  std::map<std::string, double> totals{{"cpus", 0}, {"gpus", 0}, {"xpus", 0}, {"memory", 0}};
  for (const AgentRecord& agent : agents) {
    for (const auto& [name, amount] : agent.inventory.capacity.custom) totals["custom." + name] = 0;
  }
  for (const ExperimentDemand& demand : demands) {
    const auto workers = static_cast<double>(demand.*trials * demand.workers);
    totals["cpus"] += workers * demand.each.cpus.number();
    totals["gpus"] += workers * demand.each.gpus.number();
    totals["xpus"] += workers * demand.each.xpus.number();
    totals["memory"] += workers * static_cast<double>(demand.each.memory);
    for (const auto& [name, amount] : demand.each.custom) {
      totals["custom." + name] += workers * amount.number();
    }
  }
  // An autoscaler rounds up, so 30 times 0.1 must not come out just above 3.
  for (const auto& [resource, sum] : totals) {
    out.sample({{"resource", resource}}, std::round(sum * kTotalsResolution) / kTotalsResolution);
  }
}

void write_demand(PrometheusText& out, const std::vector<ExperimentDemand>& demands,
                  const std::vector<AgentRecord>& agents) {
  out.family("demand", "gauge", "What the trials that wait for nothing but room would reserve.");
  write_total(out, demands, agents, &ExperimentDemand::runnable);
  out.family("in_use", "gauge", "What the running trials reserve.");
  write_total(out, demands, agents, &ExperimentDemand::running);
  out.family("runnable_trials", "gauge", "Trials that wait for nothing but room.");
  for (const auto& demand : demands)
    out.sample({{"experiment", demand.experiment}}, demand.runnable);
}

void write_health(PrometheusText& out, const Health& health) {
  out.family("health_warnings", "gauge", "Warnings about the broker's stores and peers.");
  out.sample({}, health.warnings.size());
  out.family("store_full", "gauge", "Whether a store is so full that new work waits.");
  out.sample({}, health.full ? 1 : 0);
}

void write_histogram(PrometheusText& out, std::string_view name, std::string_view help,
                     const request::Histogram& histogram) {
  out.family(name, "histogram", help);
  std::int64_t count = 0;
  for (std::size_t index = 0; index < histogram.counts.size(); ++index) {
    count += histogram.counts[index];
    if (index >= histogram.bounds.size()) continue;
    out.sample({{"le", format_number(histogram.bounds[index])}}, count, "_bucket");
  }
  out.sample({{"le", "+Inf"}}, count, "_bucket");
  out.sample({}, histogram.sum.count(), "_sum");
  out.sample({}, count, "_count");
}

PrometheusText start_metrics(bool broker_up) {
  PrometheusText out;
  out.family("broker_up", "gauge", "Whether a broker answers.");
  out.sample({}, broker_up ? 1 : 0);
  return out;
}

}  // namespace

std::string prometheus_metrics(const Client& client) {
  try {
    PrometheusText out = start_metrics(true);
    write_health(out, client.hello().health);
    write_experiments(out, client.experiments());
    const std::vector<AgentRecord> agents = client.agents();
    write_agents(out, agents);
    write_set_aside(out, agents);
    write_demand(out, client.demand(), agents);
    const auto latencies = client.latencies();
    write_histogram(out, "commit_seconds", "Time for one write to Redis.", latencies.commit);
    write_histogram(out, "dispatch_seconds",
                    "Time from reading input to sending the assignments that it caused.",
                    latencies.dispatch);
    return out.text();
  } catch (const UnreachableError&) {
    return start_metrics(false).text();
  }
}

}  // namespace tunemq::gateway
