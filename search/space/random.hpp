/// The seeded random numbers behind every sampler, so that a seed repeats a search exactly.
#pragma once

#include <cstdint>

namespace tunemq::search {

/// SplitMix64, with our own distributions: the standard library's differ between platforms.
class Random {
 public:
  /// Different `stream`s of one seed are independent.
  explicit Random(std::int64_t seed, std::int64_t stream = 0);

  std::uint64_t bits();
  /// In [0, 1).
  double uniform();
  /// In [0, bound), with no bias. `bound` is above 0.
  std::uint64_t below(std::uint64_t bound);
  double normal();

 private:
  std::uint64_t state_;
};

}  // namespace tunemq::search
