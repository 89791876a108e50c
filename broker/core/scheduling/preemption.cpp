#include "broker/core/scheduling/preemption.hpp"

#include <algorithm>

#include "broker/core/decisions/attempts.hpp"
#include "broker/core/scheduling/eligibility.hpp"

namespace tunemq::broker {
namespace {

/// An amount of each resource, by name. It ignores how fractions lie on cores and devices.
using Totals = std::map<std::string, double>;
using TrialKey = std::pair<ExperimentId, TrialNumber>;

void add_to(Totals& totals, const Demand& demand, double sign) {
  const auto add = [&](const std::string& name, std::int64_t units) {
    if (units > 0) totals[name] += sign * static_cast<double>(units);
  };
  add("cpus", demand.cpus.units);
  add("gpus", demand.gpus.units);
  add("xpus", demand.xpus.units);
  add("memory", demand.memory);
  for (const auto& [name, amount] : demand.custom) add("custom." + name, amount.units);
}

struct Victim {
  TrialKey key;
  Totals frees;     ///< On this agent.
  double loss = 0;  ///< Seconds of work since its last checkpoint, times its cores and devices.
};

struct Eviction {
  const Agent* agent = nullptr;
  std::vector<Victim> victims;
  double loss = 0;
};

double work_at_stake(const Trial& trial, Seconds now) {
  if (!trial.started()) return 0;
  const Demand& demand = trial.live->demand;
  return std::max(Seconds{}, now - trial.live->last_saved).count() *
         (demand.cpus + demand.gpus + demand.xpus).number() *
         static_cast<double>(trial.attempts.back().workers.size());
}

/// Takes what is lacking from the victims that lose least, and spares each that is not needed.
std::optional<Eviction> choose_victims(Totals lacking, std::vector<Victim> victims) {
  const auto is_lacking = [](const auto& entry) { return entry.second > 0; };
  const auto count = [&](const Victim& victim, double sign) {
    for (auto& [name, amount] : lacking)
      amount -= victim.frees.contains(name) ? sign * victim.frees.at(name) : 0;
  };
  std::ranges::stable_sort(victims, {}, &Victim::loss);
  std::size_t taken = 0;
  for (; std::ranges::any_of(lacking, is_lacking); ++taken) {
    if (taken == victims.size()) return std::nullopt;
    count(victims[taken], +1);
  }
  Eviction eviction;
  while (taken-- > 0) {
    count(victims[taken], -1);
    if (std::ranges::none_of(lacking, is_lacking)) continue;
    count(victims[taken], +1);
    eviction.loss += victims[taken].loss;
    eviction.victims.push_back(victims[taken]);
  }
  return eviction;
}

/// How one more worker would fit on the agent, once the trials in `chosen` have gone.
std::optional<Eviction> plan_eviction(const State& state, const Agent& agent, std::int64_t priority,
                                      const Demand& demand, const std::vector<Demand>& promised,
                                      const std::set<TrialKey>& chosen) {
  const Capacity& has = agent.status.inventory.capacity;
  Totals lacking;
  add_to(lacking, {agent.totals.cpus, agent.totals.gpus, agent.totals.xpus, has.memory, has.custom},
         -1);
  add_to(lacking, demand, +1);
  for (const Demand& other : promised) add_to(lacking, other, +1);

  bool is_settled = promised.empty() && agent.status.held.size() == agent.assigned.size();
  std::vector<Victim> victims;
  for (const auto& [worker, assigned] : agent.assigned) {
    const Experiment& theirs = state.loaded.at(assigned.experiment);
    const Trial& trial = theirs.trial(assigned.trial);
    const TrialKey key{theirs.id, trial.number};
    if (trial.live->preempted_by || chosen.contains(key)) {
      is_settled = false;
      continue;
    }
    add_to(lacking, trial.live->demand, +1);
    if (theirs.spec->priority >= priority || !takes_reports(trial)) continue;
    auto victim = std::ranges::find(victims, key, &Victim::key);
    if (victim == victims.end())
      victim = victims.insert(victim, {key, {}, work_at_stake(trial, state.now.unix_time)});
    add_to(victim->frees, trial.live->demand, +1);
  }
  std::optional<Eviction> eviction = choose_victims(std::move(lacking), victims);
  if (!eviction) return std::nullopt;
  eviction->agent = &agent;
  // Enough is free, but in parts of several devices. One more trial goes, until a device is whole.
  if (eviction->victims.empty() && is_settled && !victims.empty() &&
      fits_in(agent.status.free, demand, 1) == 0) {
    eviction->victims = {std::ranges::min(victims, {}, &Victim::loss)};
    eviction->loss = eviction->victims.front().loss;
  }
  return eviction;
}

void preempt(State& state, const TrialKey& key, const std::string& by) {
  LoadedExperiment& experiment = state.loaded.at(key.first);
  const Trial& trial = experiment.trial(key.second);
  const bool agents_know_how =
      std::ranges::all_of(trial.attempts.back().workers, [&](const Worker& worker) {
        const auto agent = state.agents.find(worker.placed.agent_id);
        return agent != state.agents.end() &&
               std::ranges::count(agent->second.status.inventory.features, "preempt") > 0;
      });
  record(state, experiment, event::TrialPreempted{trial.number, by});
  // The agents end the attempt, even one that seems not to have started: that news may be on its
  // way. An older agent gives the grace too, but drops what the trial saves during it.
  if (!agents_know_how) interrupt_trial(state, experiment, trial.number);
}

}  // namespace

void Preemption::note_reserved(const Agent& agent, const Demand& demand) {
  promised_[&agent].push_back(demand);
}

std::optional<std::vector<const Agent*>> Preemption::make_room(const Candidates& candidates,
                                                               const Needs& needs) {
  const Experiment& experiment = candidates.experiment;
  const std::int64_t priority = experiment.spec->priority;
  if (!experiment.spec->preempt || std::ranges::none_of(state_.loaded, [&](const auto& other) {
        return other.second.spec->priority < priority && !other.second.running.empty();
      })) {
    return std::nullopt;
  }

  std::map<const Agent*, std::vector<Demand>> promised = promised_;
  std::set<TrialKey> chosen;
  std::vector<const Agent*> agents;
  while (std::ssize(agents) < needs.workers) {
    std::optional<Eviction> least;
    for (const auto& [id, agent] : state_.agents) {
      // A note says that another agent on its host holds the cores, which no preemption here frees.
      if (!candidates.admits(agent) || agent.status.note ||
          fits_in(agent.status.inventory.capacity, needs.demand, 1) == 0)
        continue;
      auto eviction =
          plan_eviction(state_, agent, priority, needs.demand, promised[&agent], chosen);
      const auto cost = [](const Eviction& one) { return std::pair(one.loss, one.victims.size()); };
      if (eviction && (!least || cost(*eviction) < cost(*least))) least = std::move(eviction);
    }
    if (!least) return std::nullopt;
    for (const Victim& victim : least->victims) chosen.insert(victim.key);
    promised[least->agent].push_back(needs.demand);
    agents.push_back(least->agent);
  }
  promised_ = std::move(promised);
  for (const TrialKey& key : chosen) preempt(state_, key, experiment.name);
  return agents;
}

}  // namespace tunemq::broker
