/// The interface that each sampling method implements. What all methods share, such as conditions,
/// fixed values and never repeating a set, is in sampler.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "search/samplers/history.hpp"
#include "search/samplers/tried_sets.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// All that a strategy gets in order to propose one parameter set.
struct ProposalRequest {
  const Cube& cube;
  const History& history;  ///< Empty for a strategy that does not learn.
  const TriedSets& tried;
  std::int64_t number = 0;
  FixedPositions fixed_positions;
  Random random;  ///< Derived from the seed and `number`.

  /// Makes the point valid, and tells whether it has not been tried yet.
  [[nodiscard]] bool make_valid_and_check_new(Point& point) {
    cube.make_valid(point, fixed_positions, random);
    // In an infinite space, a trial that asked for little must not rule out what later ones ask
    // for.
    const bool is_exact = history.result_count() > 0 && !tried.is_countable();
    return !(is_exact ? tried.contains_exactly(point) : tried.contains(point));
  }
  /// A point with nothing chosen, so that making it valid draws every position at random.
  [[nodiscard]] Point empty_point() const {
    Point point(cube.size(), kAbsent);
    return point;
  }
  /// Whether `startup` sets have been started and half as many have results. Waiting for all of
  /// them would spend many more trials blindly when several run at once.
  [[nodiscard]] bool has_finished_startup(std::int64_t startup) const {
    const auto results = static_cast<std::int64_t>(history.result_count());
    return results > 0 && 2 * results >= startup &&
           results + static_cast<std::int64_t>(history.pending_count()) >= startup;
  }
};

class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Returns a valid point that has not been tried, or nothing to have the set drawn at random.
  [[nodiscard]] virtual std::optional<Point> suggest(ProposalRequest& request) = 0;
  /// Drops whatever was cached about set `number`, whose observation has changed.
  virtual void invalidate(std::int64_t /*number*/) {}
};

/// Boost's table of Sobol direction numbers has this many dimensions.
inline constexpr std::size_t kMaxSobolAxes = 3667;
/// With more axes, `auto` does not use gp: the few results that its model holds could not show
/// which axes matter.
inline constexpr std::size_t kMaxAutomaticGpAxes = 64;
/// The limit for gp and cmaes, whose cost grows faster than the number of axes.
inline constexpr std::size_t kMaxModelAxes = 256;

/// Whether the spec is a batch with nothing to vary, whose `trials` is how often to run its job.
[[nodiscard]] bool reruns_one_job(const Spec& spec, const Cube& cube);

[[nodiscard]] std::unique_ptr<Strategy> make_sobol(const Cube& cube, std::int64_t seed);
/// Each block of `sets` consecutive numbers is one Latin hypercube.
[[nodiscard]] std::unique_ptr<Strategy> make_latin_hypercube(std::int64_t seed, std::int64_t sets);
[[nodiscard]] std::unique_ptr<Strategy> make_tpe(const Search& options);
[[nodiscard]] std::unique_ptr<Strategy> make_bayesian(const Cube& cube, std::int64_t seed,
                                                      const Search& options);

/// How CMA-ES carries on a search that another method began.
struct Takeover {
  std::int64_t results = 0;  ///< It starts around the best of this many first results.
  /// Whether another method proposed the set with this number, after those.
  std::function<bool(std::int64_t)> is_foreign;
};
/// `cube` must have a numeric axis that varies, and must outlive the strategy.
[[nodiscard]] std::unique_ptr<Strategy> make_cmaes(const Cube& cube, const Spec& spec,
                                                   Takeover takeover = {});
[[nodiscard]] std::unique_ptr<Strategy> make_nsga2(const Search& options);
/// A Gaussian process that hands over to CMA-ES or TPE. `cube` must outlive the strategy.
[[nodiscard]] std::unique_ptr<Strategy> make_long_search(const Cube& cube, const Spec& spec);

}  // namespace tunemq::search
