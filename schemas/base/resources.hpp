/// What a worker needs and what an agent has. The broker and the agent judge fit by the same code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "units.hpp"

namespace tunemq {

/// What one worker reserves.
struct Demand {
  Amount cpus = Amount::whole(1);
  Amount gpus;
  Amount xpus;
  std::int64_t memory = 0;  ///< Bytes; 0 reserves none and sets no limit.
  std::map<std::string, Amount> custom;

  bool operator==(const Demand&) const = default;
  static void fields(auto& self, auto& field) {
    field("cpus", self.cpus);
    field("gpus", self.gpus);
    field("xpus", self.xpus);
    field("memory", self.memory);
    field("custom", self.custom);
  }
};

/// How much there is of each core, or of each device of one kind: from 0 to 1 for each.
using Shares = std::vector<Amount>;

/// All that an agent has, or the part of it that is free.
struct Capacity {
  Shares cpus;
  Shares gpus;
  Shares xpus;
  std::int64_t memory = 0;
  std::map<std::string, Amount> custom;

  bool operator==(const Capacity&) const = default;
  static void fields(auto& self, auto& field) {
    field("cpus", self.cpus);
    field("gpus", self.gpus);
    field("xpus", self.xpus);
    field("memory", self.memory);
    field("custom", self.custom);
  }
};

/// A part of the core or device at `index`.
struct Portion {
  std::size_t index = 0;
  Amount amount;
};

/// Picks cores or devices that add up to `amount`, or nothing if it does not fit. The whole part
/// takes the first ones that are entirely free. The fraction goes on the fullest one that has room,
/// so that whole ones stay free for larger trials, and is never split over two.
[[nodiscard]] std::optional<std::vector<Portion>> choose_portions(const Shares& free,
                                                                  Amount amount);

/// Subtracts `demand` from `free` if all of it fits, and says whether it did.
[[nodiscard]] bool take(Capacity& free, const Demand& demand);

[[nodiscard]] Amount total(const Shares& shares);

}  // namespace tunemq
