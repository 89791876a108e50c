#include "broker/core/queries/fleet.hpp"

#include <algorithm>

#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/access.hpp"
#include "broker/core/scheduling/bad_agents.hpp"
#include "broker/core/scheduling/eligibility.hpp"
#include "broker/core/scheduling/sampling.hpp"

namespace tunemq::broker {
namespace {

/// An unlimited search could always run more.
constexpr std::int64_t kMostRunnable = 10'000;

AgentRecord describe_agent(const State& state, const Agent& agent) {
  const Status& status = agent.status;
  AgentRecord record{
      status.inventory, status.free, agent.draining || status.leaving, {}, status.note};
  if (status.cpu_share) {
    record.inventory.capacity.cpus = status.cpu_share->all;
    record.free.cpus = status.cpu_share->free;
  }
  for (const auto& [worker, assigned] : agent.assigned) {
    const Experiment& experiment = state.loaded.at(assigned.experiment);
    const auto& placement =
        experiment.trial(assigned.trial).attempts.back().workers[assigned.rank].placement;
    if (placement)
      record.running.push_back(
          {experiment.name, assigned.trial, static_cast<std::int64_t>(assigned.rank), *placement});
  }
  return record;
}

/// With no agent connected, any trial may fit the agents that are yet to come.
bool could_fit(const State& state, const Experiment& experiment, const Demand& demand) {
  return count_fits(state, experiment, demand, 1) == 1 ||
         std::ranges::none_of(state.agents, [&](const auto& entry) {
           return takes_work_of(entry.second, experiment);
         });
}

std::optional<ExperimentDemand> demand_of(const State& state, const LoadedExperiment& experiment) {
  const Spec& spec = *experiment.spec;
  if (is_finished(experiment.state) || !spec.runs_on_agents()) return std::nullopt;
  const std::set<TrialNumber>& known =
      experiment.waiting.empty() ? experiment.running : experiment.waiting;
  const auto needs = needs_of(state, experiment,
                              known.empty() ? nullptr : &experiment.trial(*known.begin()).params);
  if (!needs) return std::nullopt;

  ExperimentDemand demand{experiment.name, needs->demand, spec.resources.labels, needs->workers};
  demand.running =
      std::ranges::count(experiment.running, TrialState::running,
                         [&](TrialNumber number) { return shown_state(experiment.trial(number)); });
  if (!may_start_trials(state, experiment)) return demand;
  const std::int64_t to_draw =
      std::min(sets_wanted(experiment, state.now.unix_time), kMostRunnable) * spec.repeats;
  const std::int64_t in_all =
      std::ssize(experiment.running) + std::ssize(experiment.waiting) + to_draw;
  const auto waiting = std::clamp<std::int64_t>(
      std::min(in_all, experiment.plan.concurrency.value_or(in_all)) - demand.running, 0,
      kMostRunnable);
  (could_fit(state, experiment, needs->demand) ? demand.runnable : demand.unplaceable) = waiting;
  return demand;
}

}  // namespace

request::ListExperiments::Reply list_experiments(const State& state) {
  std::vector<ExperimentStatus> all;
  all.reserve(state.catalog.size());
  for (const auto& [id, summary] : state.catalog) all.push_back(status_of(state, id));
  std::ranges::stable_sort(all, {}, &ExperimentStatus::created);
  return {std::move(all)};
}

request::ListAgents::Reply list_agents(const State& state) {
  std::map<std::string, std::vector<SetAside>> set_aside;
  for (const auto& [id, experiment] : state.loaded) {
    if (is_finished(experiment.state)) continue;
    for (const SetAside& one : agents_set_aside(experiment)) set_aside[one.agent].push_back(one);
  }
  std::vector<AgentRecord> all;
  for (const auto& [id, agent] : state.agents) {
    if (!agent.heard || agent.gone()) continue;
    all.emplace_back(describe_agent(state, agent)).set_aside =
        set_aside[agent.status.inventory.name];
  }
  std::ranges::sort(all, {}, [](const AgentRecord& record) { return record.inventory.name; });
  return {std::move(all)};
}

request::GetDemand::Reply list_demand(const State& state) {
  request::GetDemand::Reply reply;
  for (const auto& [id, experiment] : state.loaded) {
    if (auto demand = demand_of(state, experiment)) reply.experiments.push_back(*std::move(demand));
  }
  return reply;
}

request::ListPrunable::Reply list_prunable(const State& state, const request::ListPrunable& list,
                                           const Caller& caller) {
  request::ListPrunable::Reply reply;
  for (ExperimentStatus& status : list_experiments(state).experiments) {
    const std::int64_t files = state.catalog.at(status.id).file_bytes;
    if (!status.ended || state.now.unix_time - *status.ended < list.older_than ||
        !may_change(caller, status) || (list.files_only && files == 0) ||
        find_dependent(state, status.id)) {
      continue;
    }
    if (list.files_only) status.size = files;
    reply.experiments.push_back(std::move(status));
  }
  return reply;
}

}  // namespace tunemq::broker
