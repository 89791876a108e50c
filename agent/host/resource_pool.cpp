#include "agent/host/resource_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "agent/host/claims.hpp"
#include "agent/host/confinement.hpp"
#include "agent/host/core_queue.hpp"
#include "agent/host/core_sharers.hpp"
#include "io/clock.hpp"

namespace tunemq::agent {
namespace {

constexpr Amount kOne = Amount::whole(1);
/// Each lost race means that another agent made progress, so a few tries are enough.
constexpr int kTries = 4;

enum Kind : std::uint8_t { kCores, kGpus, kXpus };
constexpr std::array kKinds{kCores, kGpus, kXpus};
constexpr std::array kShares{&Capacity::cpus, &Capacity::gpus, &Capacity::xpus};
constexpr std::array kAmounts{&Demand::cpus, &Demand::gpus, &Demand::xpus};
constexpr std::array kNouns{"core", "GPU", "XPU"};

/// One CPU or device as the broker sees it, which is one entry of a Shares.
struct Slot {
  Amount size;
  Amount used;
  std::size_t unit = 0;  ///< The core or device behind it. An idle slot may move to another core.

  [[nodiscard]] bool busy() const { return used > Amount{}; }
};

/// The cores, or the devices of one kind.
struct SlotGroup {
  std::vector<Span> units;
  std::vector<Slot> slots;
  /// If false, what other agents hold counts as free, and is shared with them.
  bool exclusive = true;

  [[nodiscard]] std::int64_t busy_slots() const {
    return std::ranges::count_if(slots, &Slot::busy);
  }

  /// Puts idle slots on the cores that we use least, and among those, that others use least.
  void assign_idle_slots(const Spans& others) {
    std::vector<std::pair<int, Amount>> load(units.size());
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      load[unit].second = covered(units[unit], others);
    }
    for (const Slot& slot : slots) load[slot.unit].first += slot.busy() ? 1 : 0;
    std::vector<std::size_t> order(units.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t unit) { return std::pair{load[unit], unit}; });
    std::size_t next = 0;
    for (Slot& slot : slots) {
      if (!slot.busy()) slot.unit = order[next++ % order.size()];
    }
  }

  [[nodiscard]] Shares free(const Spans& others) const {
    Shares shares;
    for (const Slot& slot : slots) {
      const Amount left = exclusive ? kOne - covered(units[slot.unit], others) : kOne;
      shares.push_back(std::max(Amount{}, std::min(slot.size, left) - slot.used));
    }
    return shares;
  }
};

/// `free` has one share for each of `devices`.
void mark_as_taken(Shares& free, const std::vector<Device>& devices,
                   const std::vector<std::string>& ids) {
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (std::ranges::count(ids, devices[index].id) > 0) free[index] = {};
  }
}

}  // namespace

struct ResourcePool::State {
  State(Host found, Claims opened, Seconds yield_time)
      : host(std::move(found)),
        claims(std::move(opened)),
        queue(claims, yield_time),
        free_memory_and_custom{.memory = host.memory, .custom = host.custom} {
    for (const std::int64_t core : host.cores) groups[kCores].units.push_back(span_of_core(core));
    for (const Device& gpu : host.gpus) groups[kGpus].units.push_back(span_of_device(gpu.identity));
    for (const Device& xpu : host.xpus) groups[kXpus].units.push_back(span_of_device(xpu.identity));
    groups[kCores].exclusive = !host.cpus_stated;
    const Capacity all = host.capacity();
    for (const Kind kind : kKinds) {
      SlotGroup& group = groups[kind];
      for (const Amount size : all.*kShares[kind]) {
        group.slots.push_back({.size = size, .unit = group.slots.size() % group.units.size()});
      }
    }
  }

  /// What is free, given what others hold. It also decides which cores idle slots stand for.
  Capacity free_capacity(const Spans& others) {
    groups[kCores].assign_idle_slots(others);
    Capacity free = free_memory_and_custom;
    for (const Kind kind : kKinds) free.*kShares[kind] = groups[kind].free(others);
    if (groups[kCores].exclusive) leave_cores_to_waiting_agents(others, free.cpus);
    return free;
  }

  void leave_cores_to_waiting_agents(const Spans& others, Shares& free) {
    const SlotGroup& cores = groups[kCores];
    const std::int64_t held = cores.busy_slots();
    const Seconds now = io::monotonic_time();
    if (total(free) == Amount{}) {
      if (held < std::ssize(cores.slots)) queue.wait(held, now);
    } else if (queue.must_yield(held, others, now)) {
      for (std::size_t slot = 0; slot < free.size(); ++slot) {
        if (!cores.slots[slot].busy()) free[slot] = {};
      }
    }
  }

  Host host;
  Claims claims;
  CoreQueue queue;
  std::array<SlotGroup, kKinds.size()> groups;
  /// The free memory and custom resources. Agents do not claim these from each other.
  Capacity free_memory_and_custom;
  std::optional<std::string> note;
  std::optional<CoreSharers> sharers;
  Spans last_others;  ///< What other agents held at the last free().
};

struct Reservation::Holding {
  Holding(std::shared_ptr<ResourcePool::State> owner, Demand wanted)
      : pool(std::move(owner)), demand(std::move(wanted)) {
    pool->free_memory_and_custom.memory -= demand.memory;
    for (const auto& [name, amount] : demand.custom) {
      if (amount > Amount{}) pool->free_memory_and_custom.custom.at(name) -= amount;
    }
  }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

  ~Holding() {
    pool->claims.release(claimed);
    for (const auto& [slot, amount] : portions) slot->used -= amount;
    pool->free_memory_and_custom.memory += demand.memory;
    for (const auto& [name, amount] : demand.custom) {
      if (amount > Amount{}) pool->free_memory_and_custom.custom.at(name) += amount;
    }
  }

  /// Takes the demand's cores and devices. False if another agent has taken one of them since
  /// `others` was read.
  bool claim(const Capacity& free, const Spans& others) {
    const Host& host = pool->host;
    Placement placement;
    for (const Kind kind : kKinds) {
      SlotGroup& group = pool->groups[kind];
      const auto chosen = choose_portions(free.*kShares[kind], demand.*kAmounts[kind]);
      for (const Portion portion : chosen.value()) {
        Slot& slot = group.slots[portion.index];
        const auto spans = pool->claims.claim(group.units[slot.unit], portion.amount, others);
        if (spans) claimed.insert(claimed.end(), spans->begin(), spans->end());
        if (!spans && group.exclusive) return false;
        slot.used += portion.amount;
        portions.emplace_back(&slot, portion.amount);
        if (kind == kCores) placement.cores.push_back(host.cores[slot.unit]);
        if (kind == kGpus) placement.gpus.push_back(host.gpus[slot.unit].id);
        if (kind == kXpus) placement.xpus.push_back(host.xpus[slot.unit].id);
      }
    }
    const std::size_t threads = placement.cores.size();
    // A demand for no CPUs may run on any core.
    if (threads == 0) placement.cores = host.cores;
    confinement = confine(std::move(placement), threads, host);
    return true;
  }

  std::shared_ptr<ResourcePool::State> pool;
  Demand demand;
  std::vector<std::pair<Slot*, Amount>> portions;
  Spans claimed;
  Confinement confinement;
};

Reservation::Reservation(std::unique_ptr<Holding> holding) : holding_(std::move(holding)) {}
Reservation::Reservation(Reservation&& other) noexcept = default;
Reservation& Reservation::operator=(Reservation&& other) noexcept = default;
Reservation::~Reservation() = default;

const Confinement& Reservation::confinement() const { return holding_->confinement; }

HostFolder HostFolder::from_environment() {
  const char* path = std::getenv("TUNEMQ_HOST_DIR");
  if (path == nullptr || *path == '\0') return {};
  return {.path = path, .stated = true};
}

Result<ResourcePool> ResourcePool::open(Host host, const HostFolder& folder) {
  Result<Claims> claims = Claims::open(folder.path);
  if (!claims) {
    const std::string& cause = claims.failure().message;
    if (folder.stated) return invalid("TUNEMQ_HOST_DIR: " + cause);
    host.warnings.push_back(cause +
                            "; other agents on this host may pick the same cores and devices "
                            "unless TUNEMQ_HOST_DIR names a folder that all of them can write to");
  }
  return ResourcePool{std::make_shared<State>(
      std::move(host), claims ? *std::move(claims) : Claims{}, folder.yield_time)};
}

const Host& ResourcePool::host() const { return state_->host; }

std::optional<Reservation> ResourcePool::reserve(const Demand& demand, const Placement& avoided) {
  for (int tries = 0; tries < kTries; ++tries) {
    const Spans others = state_->claims.of_others();
    Capacity free = state_->free_capacity(others);
    mark_as_taken(free.gpus, state_->host.gpus, avoided.gpus);
    mark_as_taken(free.xpus, state_->host.xpus, avoided.xpus);
    if (Capacity rest = free; !take(rest, demand)) break;
    auto holding = std::make_unique<Reservation::Holding>(state_, demand);
    if (!holding->claim(free, others)) continue;
    state_->queue.leave();
    return Reservation{std::move(holding)};
  }
  return std::nullopt;
}

Capacity ResourcePool::free() {
  state_->last_others = state_->claims.of_others();
  Capacity free = state_->free_capacity(state_->last_others);
  const auto* exhausted = std::ranges::find_if(kKinds, [&](Kind kind) {
    const SlotGroup& group = state_->groups[kind];
    return !group.slots.empty() && group.busy_slots() == 0 &&
           total(free.*kShares[kind]) == Amount{};
  });
  state_->note.reset();
  if (exhausted != kKinds.end()) {
    state_->note = fmt::format("other agents on this host hold every {}", kNouns[*exhausted]);
  }
  return free;
}

std::optional<std::string> ResourcePool::note() const { return state_->note; }

void ResourcePool::join_hosts_agents() {
  if (!state_->host.cpus_stated) state_->sharers.emplace(state_->claims, state_->host.cores);
}

std::optional<CpuShare> ResourcePool::cpu_share() {
  std::optional<CoreSharers>& sharers = state_->sharers;
  if (sharers) sharers->recount(io::monotonic_time());
  if (!sharers || sharers->is_alone()) return std::nullopt;
  const SlotGroup& cores = state_->groups[kCores];
  Amount unclaimed;
  for (const Span core : cores.units) unclaimed += kOne - covered(core, state_->last_others);
  for (const Slot& slot : cores.slots) unclaimed -= slot.used;

  CpuShare share{.free = cores.free(state_->last_others)};
  Amount left = sharers->part_of(std::max(unclaimed, Amount{}));
  for (std::size_t slot = 0; slot < cores.slots.size(); ++slot) {
    Amount& free = share.free[slot];
    free = std::min(free, left);
    left -= free;
    share.all.push_back(cores.slots[slot].used + free);
  }
  return share;
}

}  // namespace tunemq::agent
