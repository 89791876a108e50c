/// Derives the seed that a trial gets as $TUNEMQ_SEED from its experiment's.
#pragma once

#include <cstdint>

#include "search/space/random.hpp"

namespace tunemq::search {

/// The seed has 31 bits, which every library accepts. It comes from a negative stream, because
/// samplers use the streams from 0 up to draw parameter sets.
[[nodiscard]] inline std::int64_t trial_seed(std::int64_t experiment_seed, std::int64_t trial) {
  return static_cast<std::int64_t>(Random(experiment_seed, -1 - trial).bits() >> 33U);
}

}  // namespace tunemq::search
