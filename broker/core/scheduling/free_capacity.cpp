#include "broker/core/scheduling/free_capacity.hpp"

#include <algorithm>
#include <ranges>

#include "broker/core/scheduling/eligibility.hpp"

namespace tunemq::broker {
namespace {

/// An agent that lines trials up gets about this much work for each slot, within these bounds.
/// It can then report many ends in one message, and they share one commit.
constexpr Seconds kQueuedWork{0.1};
constexpr double kShortestQueue = 4;
constexpr double kLongestQueue = 16;

/// Empties each kind of resource of which there is too little for `demand`.
void clear_shortages(Capacity& free, const Demand& demand) {
  if (!choose_portions(free.cpus, demand.cpus)) free.cpus.clear();
  if (!choose_portions(free.gpus, demand.gpus)) free.gpus.clear();
  if (!choose_portions(free.xpus, demand.xpus)) free.xpus.clear();
  if (free.memory < demand.memory) free.memory = 0;
  for (const auto& [name, amount] : demand.custom) {
    if (free.custom[name] < amount) free.custom[name] = {};
  }
}

}  // namespace

bool Candidates::admits(const Agent& agent) const {
  const std::string& name = agent.status.inventory.name;
  return is_eligible(agent, experiment) && !held_back.contains(name) &&
         (avoided == nullptr || *avoided != name);
}

bool FreeCapacity::AgentCapacity::take(const Demand& demand) {
  if (unassigned_cpus < demand.cpus || !tunemq::take(*free, demand)) return false;
  unassigned_cpus -= demand.cpus;
  ++assigned;
  return true;
}

void FreeCapacity::AgentCapacity::hold(const Demand& demand) {
  if (take(demand)) return;
  clear_shortages(*free, demand);
  if (unassigned_cpus < demand.cpus) free->cpus.clear();
}

FreeCapacity::FreeCapacity(const State& state) : state_(state) {
  agents_.reserve(state.agents.size());
  for (const auto& [id, agent] : state.agents) {
    const Amount unassigned_cpus = agent.totals.cpus - agent.assigned_cpus;
    emptiest_first_.push_back(
        &agents_.emplace_back(AgentCapacity{&agent, unassigned_cpus, std::ssize(agent.assigned)}));
  }
  std::ranges::stable_sort(emptiest_first_, is_emptier);
}

bool FreeCapacity::is_emptier(const AgentCapacity* one, const AgentCapacity* other) {
  return one->unassigned_cpus != other->unassigned_cpus
             ? one->unassigned_cpus > other->unassigned_cpus
             : one < other;
}

FreeCapacity::AgentCapacity& FreeCapacity::with_free_capacity(AgentCapacity& capacity) const {
  if (capacity.free) return capacity;
  capacity.free = capacity.agent->status.free;
  for (const auto& [worker, assigned_worker] : capacity.agent->assigned) {
    // The agent has subtracted only the workers that it holds.
    if (capacity.agent->holds(worker)) continue;
    const Demand& demand =
        state_.loaded.at(assigned_worker.experiment).trial(assigned_worker.trial).live->demand;
    if (!tunemq::take(*capacity.free, demand)) clear_shortages(*capacity.free, demand);
  }
  return capacity;
}

void FreeCapacity::reorder(const std::vector<std::size_t>& places) {
  for (const std::size_t place : std::views::reverse(places)) {
    const auto capacity = emptiest_first_.begin() + static_cast<std::ptrdiff_t>(place);
    std::rotate(capacity, capacity + 1,
                std::lower_bound(capacity + 1, emptiest_first_.end(), *capacity, is_emptier));
  }
}

std::optional<std::vector<const Agent*>> FreeCapacity::take(const Candidates& candidates,
                                                            const Needs& needs) {
  std::vector<const Agent*> agents;
  std::vector<std::size_t> places;
  std::vector<AgentCapacity> drafts;
  for (std::size_t place = 0; std::ssize(agents) < needs.workers; ++place) {
    if (place == agents_.size() || emptiest_first_[place]->unassigned_cpus < needs.demand.cpus)
      return {};
    if (!candidates.admits(*emptiest_first_[place]->agent)) continue;
    AgentCapacity draft = with_free_capacity(*emptiest_first_[place]);
    const std::size_t before = agents.size();
    while (std::ssize(agents) < needs.workers && draft.take(needs.demand)) {
      agents.push_back(draft.agent);
    }
    if (agents.size() == before) continue;
    places.push_back(place);
    drafts.push_back(std::move(draft));
  }
  for (std::size_t index = 0; index < places.size(); ++index) {
    *emptiest_first_[places[index]] = std::move(drafts[index]);
  }
  reorder(places);
  return agents;
}

void FreeCapacity::hold(const Candidates& candidates, const Needs& needs) {
  std::vector<std::size_t> places;
  std::int64_t workers = needs.workers;
  for (std::size_t place = 0; place < agents_.size() && workers > 0; ++place) {
    if (!candidates.admits(*emptiest_first_[place]->agent)) continue;
    AgentCapacity& capacity = with_free_capacity(*emptiest_first_[place]);
    const std::int64_t here =
        fits_in(capacity.agent->status.inventory.capacity, needs.demand, workers);
    for (std::int64_t worker = 0; worker < here; ++worker) capacity.hold(needs.demand);
    if (here > 0) places.push_back(place);
    workers -= here;
  }
  reorder(places);
}

void FreeCapacity::hold_on(const Agent& agent, const Demand& demand) {
  const auto place = std::ranges::find(emptiest_first_, &agent, &AgentCapacity::agent);
  with_free_capacity(**place).hold(demand);
  reorder({static_cast<std::size_t>(place - emptiest_first_.begin())});
}

const Agent* FreeCapacity::queue(const Candidates& candidates, const Demand& demand) {
  const auto depth = static_cast<std::int64_t>(
      std::clamp(kQueuedWork / std::max(candidates.experiment.recent_run_time, Seconds{1e-6}),
                 kShortestQueue, kLongestQueue));
  for (std::size_t place = 0; place < agents_.size(); ++place) {
    AgentCapacity& capacity = *emptiest_first_[place];
    const Status& status = capacity.agent->status;
    // A note says that another agent on this host holds the cores, so a queue here would not move.
    if (!candidates.admits(*capacity.agent) || status.note) continue;
    if (capacity.assigned >=
        depth * fits_in(status.inventory.capacity, demand, 1 + (capacity.assigned / depth)))
      continue;
    // `free` is worked out now, since later it would count the queued worker as running.
    ++with_free_capacity(capacity).assigned;
    capacity.unassigned_cpus -= demand.cpus;
    reorder({place});
    return capacity.agent;
  }
  return nullptr;
}

}  // namespace tunemq::broker
