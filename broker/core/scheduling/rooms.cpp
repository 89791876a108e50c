#include "broker/core/scheduling/rooms.hpp"

#include <algorithm>
#include <ranges>

namespace tunemq::broker {
namespace {

/// An agent that lines trials up gets about this much work for each slot, within these bounds.
/// It can then report many ends in one message, and they share one commit.
constexpr Seconds kQueuedWork{0.1};
constexpr double kShortestQueue = 4;
constexpr double kLongestQueue = 16;
constexpr std::int64_t kMostSlots = 1'000'000;

bool suits(const Agent& agent, const Experiment& experiment) {
  return serves(agent, experiment) && !missing_trait(agent, *experiment.spec);
}

std::int64_t fits_in(Capacity room, const Demand& demand, std::int64_t enough) {
  std::int64_t count = 0;
  while (count < enough && take(room, demand)) ++count;
  return count;
}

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

Needs least_needs(const Spec& spec) {
  const auto least = [](const Quantity& quantity, Amount floor) {
    return quantity.parameter.empty() ? Amount::of(quantity.number) : floor;
  };
  const Resources& asked = spec.resources;
  return {{least(asked.cpus, Amount{1}), least(asked.gpus, {}), least(asked.xpus, {})}};
}

}  // namespace

bool serves(const Agent& agent, const Experiment& experiment) {
  const std::optional<std::string>& only = agent.status.inventory.experiment;
  return agent.heard && !agent.draining && !agent.status.leaving &&
         (!only || *only == experiment.name);
}

std::optional<std::string> missing_trait(const Agent& agent, const Spec& spec) {
  const Inventory& has = agent.status.inventory;
  for (const auto& [key, value] : spec.resources.labels) {
    const auto label = has.labels.find(key);
    if (label == has.labels.end() || label->second != value) {
      return "the label " + key + "=" + value;
    }
  }
  // An agent that is tied to an experiment was started by its client, whose Python it uses.
  if (spec.function && !has.experiment &&
      std::ranges::count(has.pythons, spec.function->python) == 0) {
    return "Python " + spec.function->python + ", which the function was pickled with";
  }
  if (spec.sandbox.level == SandboxLevel::strict && !has.strict_sandbox) {
    return "a strict sandbox (tunemq doctor shows what a machine can enforce)";
  }
  if (!spec.sandbox.network && !has.network_isolation) {
    return "a way to cut off the network (tunemq doctor shows what a machine can enforce)";
  }
  return std::nullopt;
}

std::int64_t count_fits(const State& state, const Experiment& experiment, const Demand& demand,
                        std::int64_t enough) {
  std::int64_t count = 0;
  for (const auto& [id, agent] : state.agents) {
    if (count == enough) break;
    if (suits(agent, experiment)) {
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
  return count_fits(state, experiment, needs->demand, kMostSlots) / needs->workers;
}

bool Rooms::Room::take(const Demand& demand) {
  if (unseated < demand.cpus || !tunemq::take(*free, demand)) return false;
  unseated -= demand.cpus;
  ++seats;
  return true;
}

Rooms::Rooms(const State& state) : state_(state) {
  rooms_.reserve(state.agents.size());
  for (const auto& [id, agent] : state.agents) {
    const Amount unseated = agent.size.cpus - agent.seated;
    emptiest_first_.push_back(
        &rooms_.emplace_back(Room{&agent, unseated, std::ssize(agent.seats)}));
  }
  std::ranges::stable_sort(emptiest_first_, is_emptier);
}

bool Rooms::is_emptier(const Room* one, const Room* other) {
  return one->unseated != other->unseated ? one->unseated > other->unseated : one < other;
}

Rooms::Room& Rooms::survey(Room& room) const {
  if (room.free) return room;
  room.free = room.agent->status.free;
  for (const auto& [worker, seat] : room.agent->seats) {
    // What the agent has not yet seen is not yet missing from what it calls free.
    if (room.agent->holds(worker)) continue;
    const Demand& demand = state_.loaded.at(seat.experiment).trial(seat.trial).live->demand;
    if (!tunemq::take(*room.free, demand)) clear_shortages(*room.free, demand);
  }
  return room;
}

void Rooms::reorder(const std::vector<std::size_t>& places) {
  for (const std::size_t place : std::views::reverse(places)) {
    const auto room = emptiest_first_.begin() + static_cast<std::ptrdiff_t>(place);
    std::rotate(room, room + 1,
                std::lower_bound(room + 1, emptiest_first_.end(), *room, is_emptier));
  }
}

std::optional<std::vector<const Agent*>> Rooms::take(const Experiment& experiment,
                                                     const Needs& needs) {
  std::vector<const Agent*> agents;
  std::vector<std::size_t> places;
  std::vector<Room> drafts;
  for (std::size_t place = 0; std::ssize(agents) < needs.workers; ++place) {
    if (place == rooms_.size() || emptiest_first_[place]->unseated < needs.demand.cpus) return {};
    if (!suits(*emptiest_first_[place]->agent, experiment)) continue;
    Room draft = survey(*emptiest_first_[place]);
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

void Rooms::hold(const Experiment& experiment, const Needs& needs) {
  std::vector<std::size_t> places;
  std::int64_t workers = needs.workers;
  for (std::size_t place = 0; place < rooms_.size() && workers > 0; ++place) {
    if (!suits(*emptiest_first_[place]->agent, experiment)) continue;
    Room& room = survey(*emptiest_first_[place]);
    const std::int64_t here = fits_in(room.agent->status.inventory.capacity, needs.demand, workers);
    for (std::int64_t worker = 0; worker < here; ++worker) {
      if (room.take(needs.demand)) continue;
      clear_shortages(*room.free, needs.demand);
      if (room.unseated < needs.demand.cpus) room.free->cpus.clear();
    }
    if (here > 0) places.push_back(place);
    workers -= here;
  }
  reorder(places);
}

const Agent* Rooms::queue(const Experiment& experiment, const Demand& demand) {
  const auto depth = static_cast<std::int64_t>(
      std::clamp(kQueuedWork / std::max(experiment.recent_length, Seconds{1e-6}), kShortestQueue,
                 kLongestQueue));
  for (std::size_t place = 0; place < rooms_.size(); ++place) {
    Room& room = *emptiest_first_[place];
    const Status& status = room.agent->status;
    // With a note, other agents hold its host's cores.
    if (!suits(*room.agent, experiment) || status.note) continue;
    if (room.seats >= depth * fits_in(status.inventory.capacity, demand, 1 + (room.seats / depth)))
      continue;
    // Before its new seat is recorded, which this round must not count as unseen.
    ++survey(room).seats;
    room.unseated -= demand.cpus;
    reorder({place});
    return room.agent;
  }
  return nullptr;
}

}  // namespace tunemq::broker
