#include "agent/host/resource_pool.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "agent/host/claims.hpp"
#include "agent/host/confinement.hpp"
#include "agent/host/core_queue.hpp"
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

/// One entry of the Shares that the broker sees.
struct Slot {
  Amount size;
  Amount used;
  std::size_t unit = 0;  ///< The core or device behind it. An idle slot may move to another core.

  [[nodiscard]] bool busy() const { return used > Amount{}; }
};

/// The cores, or the devices of one kind.
struct Bank {
  std::vector<Span> units;
  std::vector<Slot> slots;
  bool waits = true;  ///< For what other agents hold. Otherwise it shares it with them.

  [[nodiscard]] std::int64_t busy_slots() const {
    return std::ranges::count_if(slots, &Slot::busy);
  }

  /// Puts idle slots on the cores that we use least, and among those, that others use least.
  void spread(const Spans& others) {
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
      const Amount left = waits ? kOne - covered(units[slot.unit], others) : kOne;
      shares.push_back(std::max(Amount{}, std::min(slot.size, left) - slot.used));
    }
    return shares;
  }
};

}  // namespace

struct ResourcePool::State {
  State(Host found, Claims opened, Seconds courtesy)
      : host(std::move(found)),
        claims(std::move(opened)),
        queue(claims, courtesy),
        spare{.memory = host.memory, .custom = host.custom} {
    for (const std::int64_t core : host.cores) banks[kCores].units.push_back(span_of_core(core));
    for (const Device& gpu : host.gpus) banks[kGpus].units.push_back(span_of_device(gpu.identity));
    for (const Device& xpu : host.xpus) banks[kXpus].units.push_back(span_of_device(xpu.identity));
    banks[kCores].waits = !host.cpus_stated;
    const Capacity all = host.capacity();
    for (const Kind kind : kKinds) {
      Bank& bank = banks[kind];
      for (const Amount size : all.*kShares[kind]) {
        bank.slots.push_back({.size = size, .unit = bank.slots.size() % bank.units.size()});
      }
    }
  }

  /// What is free, given what others hold. It also decides which cores idle slots stand for.
  Capacity survey(const Spans& others) {
    banks[kCores].spread(others);
    Capacity free = spare;
    for (const Kind kind : kKinds) free.*kShares[kind] = banks[kind].free(others);
    if (banks[kCores].waits) take_turns(others, free.cpus);
    return free;
  }

  void take_turns(const Spans& others, Shares& free) {
    const Bank& cores = banks[kCores];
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
  std::array<Bank, kKinds.size()> banks;
  Capacity spare;  ///< Of memory and custom resources, which are this agent's alone.
  std::optional<std::string> note;
};

struct Reservation::Holding {
  Holding(std::shared_ptr<ResourcePool::State> owner, Demand wanted)
      : pool(std::move(owner)), demand(std::move(wanted)) {
    pool->spare.memory -= demand.memory;
    for (const auto& [name, amount] : demand.custom) {
      if (amount > Amount{}) pool->spare.custom.at(name) -= amount;
    }
  }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

  ~Holding() {
    pool->claims.release(claimed);
    for (const auto& [slot, amount] : portions) slot->used -= amount;
    pool->spare.memory += demand.memory;
    for (const auto& [name, amount] : demand.custom) {
      if (amount > Amount{}) pool->spare.custom.at(name) += amount;
    }
  }

  /// False if another agent took some of it since `others` was read.
  bool claim(const Capacity& free, const Spans& others) {
    const Host& host = pool->host;
    Placement placement;
    for (const Kind kind : kKinds) {
      Bank& bank = pool->banks[kind];
      const auto chosen = choose_portions(free.*kShares[kind], demand.*kAmounts[kind]);
      for (const Portion portion : chosen.value()) {
        Slot& slot = bank.slots[portion.index];
        const auto spans = pool->claims.claim(bank.units[slot.unit], portion.amount, others);
        if (spans) claimed.insert(claimed.end(), spans->begin(), spans->end());
        if (!spans && bank.waits) return false;
        slot.used += portion.amount;
        portions.emplace_back(&slot, portion.amount);
        if (kind == kCores) placement.cores.push_back(host.cores[slot.unit]);
        if (kind == kGpus) placement.gpus.push_back(host.gpus[slot.unit].id);
        if (kind == kXpus) placement.xpus.push_back(host.xpus[slot.unit].id);
      }
    }
    const std::size_t threads = placement.cores.size();
    if (threads == 0)
      placement.cores = host.cores;  // With `cpus: 0` it runs wherever there is room.
    confinement = confine(std::move(placement), threads, host.gpu_vendor);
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
      std::move(host), claims ? *std::move(claims) : Claims{}, folder.courtesy)};
}

const Host& ResourcePool::host() const { return state_->host; }

std::optional<Reservation> ResourcePool::reserve(const Demand& demand) {
  for (int tries = 0; tries < kTries; ++tries) {
    const Spans others = state_->claims.of_others();
    const Capacity free = state_->survey(others);
    if (Capacity rest = free; !take(rest, demand)) break;
    auto holding = std::make_unique<Reservation::Holding>(state_, demand);
    if (!holding->claim(free, others)) continue;
    state_->queue.leave();
    return Reservation{std::move(holding)};
  }
  return std::nullopt;
}

Capacity ResourcePool::free() {
  Capacity free = state_->survey(state_->claims.of_others());
  const auto* exhausted = std::ranges::find_if(kKinds, [&](Kind kind) {
    const Bank& bank = state_->banks[kind];
    return !bank.slots.empty() && bank.busy_slots() == 0 && total(free.*kShares[kind]) == Amount{};
  });
  state_->note.reset();
  if (exhausted != kKinds.end()) {
    state_->note = std::string("other agents on this host hold every ") + kNouns[*exhausted];
  }
  return free;
}

std::optional<std::string> ResourcePool::note() const { return state_->note; }

}  // namespace tunemq::agent
