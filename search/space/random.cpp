#include "search/space/random.hpp"

#include <cmath>
#include <numbers>

namespace tunemq::search {
namespace {

constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

std::uint64_t scramble(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111eb;
  return word ^ (word >> 31U);
}

}  // namespace

Random::Random(std::int64_t seed, std::int64_t stream)
    : state_(scramble(scramble(static_cast<std::uint64_t>(seed) + kIncrement) +
                      static_cast<std::uint64_t>(stream))) {}

std::uint64_t Random::bits() { return scramble(state_ += kIncrement); }

double Random::uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

std::uint64_t Random::below(std::uint64_t bound) {
  const std::uint64_t uneven = -bound % bound;
  std::uint64_t word = bits();
  while (word < uneven) word = bits();
  return word % bound;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace tunemq::search
