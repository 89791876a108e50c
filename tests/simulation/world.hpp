/// What the nodes of a simulation share: time, chance, the network, the store and the blobs.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "search/space/random.hpp"
#include "tests/support/memory_journal.hpp"

namespace tunemq::simulation {

/// A bug planted at a boundary, to show that the checker would catch its kind.
enum class Plant : std::uint8_t {
  none,
  send_before_commit,   ///< A commit that failed is taken for done.
  unfenced_commit,      ///< The journal does not check the epoch.
  lossy_journal,        ///< A report is stored with another value than was applied.
  renumbered_records,   ///< An agent sends a record again under a new number.
  overstated_room,      ///< An agent advertises more devices than it has.
  checkpoint_too_soon,  ///< A checkpoint is announced before its blob is stored.
  forgotten_exit,       ///< An agent never learns that a process ended.
  unsliced_work,        ///< The broker does all of a long piece of work in one turn.
};

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* invariant) {
  if (!holds) throw Violation(invariant);
}

/// The blob of a list of so many items. Its key is that number.
inline std::string items_blob(std::int64_t count) {
  ItemWriter writer;
  std::string bytes;
  for (std::int64_t item = count; item > 0; --item) {
    bytes += writer.add({{{"f", "file" + std::to_string(item)}}});
    if (item % 3 == 0) bytes += writer.finish();
  }
  return bytes + writer.finish();
}

struct Packet {
  std::string from;
  std::string frame;
};

class World {
 public:
  World(std::int64_t seed, Plant planted) : random(seed), plant(planted) {}

  bool chance(double probability) { return random.uniform() < probability; }
  /// The same, but never once the world has healed.
  bool fault(double probability) { return faulty && chance(probability * severity); }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low +
           static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(high - low + 1)));
  }
  Seconds within(double seconds) { return now() + Seconds{random.uniform() * seconds}; }
  [[nodiscard]] Seconds now() const { return store.now; }

  /// May drop, duplicate and delay, and so reorder.
  void send(const std::string& from, const std::string& to, const std::string& frame) {
    if (is_cut_off(from) || is_cut_off(to) || fault(0.05)) return;
    do {
      in_flight_[to].emplace(fault(0.1) ? within(3) : now(), Packet{from, frame});
    } while (fault(0.05));
  }

  std::vector<Packet> receive(const std::string& node) {
    std::vector<Packet> arrived;
    auto& queue = in_flight_[node];
    while (!queue.empty() && queue.begin()->first <= now()) {
      arrived.push_back(std::move(queue.extract(queue.begin()).mapped()));
    }
    return arrived;
  }

  void drop_packets_from(const std::string& node) {
    for (auto& [to, queue] : in_flight_)
      std::erase_if(queue, [&](const auto& entry) { return entry.second.from == node; });
  }

  void partition(const std::string& node, Seconds until) { cut_off_until_[node] = until; }

  search::Random random;
  Plant plant;
  bool faulty = true;
  double severity = 1;
  std::int64_t slice = 2;  ///< So small that these small experiments need several turns.
  broker::MemoryStore store;
  std::set<std::string> blobs;
  std::vector<std::string> brokers;

 private:
  bool is_cut_off(const std::string& node) { return faulty && now() < cut_off_until_[node]; }

  std::map<std::string, std::multimap<Seconds, Packet>> in_flight_;
  std::map<std::string, Seconds> cut_off_until_;
};

/// Talks to one broker at a time, and moves on after silence, as agents and clients do.
class Link {
 public:
  const std::string& broker(const World& world) {
    if (world.now() - heard_ > Seconds{1.5}) {
      heard_ = world.now();
      ++index_;
    }
    return world.brokers[index_ % world.brokers.size()];
  }
  void on_heard(const World& world) { heard_ = world.now(); }

 private:
  std::size_t index_ = 0;
  Seconds heard_{};
};

}  // namespace tunemq::simulation
