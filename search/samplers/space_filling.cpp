/// Sobol sequences and Latin hypercubes: designs that cover a space more evenly than chance does.
#include <boost/random/sobol.hpp>

#include "search/samplers/strategy.hpp"
#include "search/space/grid.hpp"

namespace tunemq::search {
namespace {

static_assert(kMaxSobolAxes == boost::random::default_sobol_table::max_dimension);

/// A random key for one axis. It comes from a negative stream of the seed, because the streams from
/// 0 up belong to the parameter sets.
std::int64_t axis_key(std::int64_t seed, std::size_t axis) {
  return static_cast<std::int64_t>(Random(seed, -1 - static_cast<std::int64_t>(axis)).bits());
}

/// Owen's scrambling: each bit is flipped or not by a hash of those above it. It keeps the
/// sequence's balance, and makes each point uniform.
double scrambled(std::uint32_t word, std::int64_t key) {
  std::uint64_t result = 0;
  for (unsigned bit = 32; bit-- > 0;) {
    const std::uint64_t above = (word | (std::uint64_t{1} << 32U)) >> (bit + 1);
    const std::uint64_t flip = Random(key, static_cast<std::int64_t>(above)).bits();
    result = (result << 1U) | (((word >> bit) ^ flip) & 1U);
  }
  return (static_cast<double>(result) + 0.5) * 0x1p-32;
}

class Sobol final : public Strategy {
 public:
  Sobol(const Cube& cube, std::int64_t seed)
      : seed_(seed), sequence_(std::max<std::size_t>(cube.varying().size(), 1)) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    // Boost's sequence skips the origin, so it is put back as point 0. Without it, the first 2^k
    // points would not cover the space evenly.
    const auto index = static_cast<std::uint32_t>(request.number % (std::int64_t{1} << 31U));
    if (index > 0) sequence_.seed(index - 1);
    Point point = request.empty_point();
    for (const std::size_t axis : request.cube.varying()) {
      const std::uint32_t word = index > 0 ? sequence_() : 0;
      point[axis] = request.cube.axis(axis).draw(scrambled(word, axis_key(seed_, axis)));
    }
    return request.make_valid_and_check_new(point) ? std::optional(point) : std::nullopt;
  }

 private:
  std::int64_t seed_;
  boost::random::sobol_engine<std::uint32_t, 32> sequence_;
};

class LatinHypercube final : public Strategy {
 public:
  LatinHypercube(std::int64_t seed, std::int64_t sets) : seed_(seed), sets_(sets) {}

  std::optional<Point> suggest(ProposalRequest& request) override {
    Point point = request.empty_point();
    for (const std::size_t axis : request.cube.varying()) {
      const std::int64_t key = axis_key(seed_, axis) ^ (request.number / sets_);
      const auto stratum = static_cast<double>(shuffled(request.number % sets_, sets_, key));
      const double fraction = (stratum + request.random.uniform()) / static_cast<double>(sets_);
      point[axis] = request.cube.axis(axis).draw(fraction);
    }
    return request.make_valid_and_check_new(point) ? std::optional(point) : std::nullopt;
  }

 private:
  std::int64_t seed_;
  std::int64_t sets_;
};

}  // namespace

std::unique_ptr<Strategy> make_sobol(const Cube& cube, std::int64_t seed) {
  return std::make_unique<Sobol>(cube, seed);
}

std::unique_ptr<Strategy> make_latin_hypercube(std::int64_t seed, std::int64_t sets) {
  return std::make_unique<LatinHypercube>(seed, sets);
}

}  // namespace tunemq::search
