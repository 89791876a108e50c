/// Remembers which parameter sets of a space have been tried, so that none is proposed twice, and
/// counts and finds those that are left.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "search/samplers/sampler.hpp"
#include "search/space/cube.hpp"
#include "search/space/grid.hpp"

namespace tunemq::search {

/// An observation uses up the set that it ran, if that lies in the space. If it ended without
/// asking for some parameter, it uses up every set that differs from it only there.
class TriedSets {
 public:
  /// `cube` outlives it. With a `shuffle_key`, next_untried walks the space in a random order.
  TriedSets(const Cube& cube, std::optional<std::int64_t> shuffle_key);

  /// Adds an observation, or replaces the one with its number.
  void record(const Observation& observation);

  [[nodiscard]] bool contains(const Point& point) const;
  /// Like contains, but a set that lacks an asked parameter matches only points that lack it too.
  [[nodiscard]] bool contains_exactly(const Point& point) const {
    return uses_.contains(fingerprint(point));
  }
  /// False if the space is infinite, or too large to count.
  [[nodiscard]] bool is_countable() const;
  /// The next two are for a countable space.
  [[nodiscard]] std::int64_t count_untried() const;
  [[nodiscard]] std::optional<Point> next_untried();

 private:
  using Axes = std::vector<std::size_t>;

  /// Whether the same values would never lead a trial to ask for more than this one did.
  [[nodiscard]] bool has_asked_for_all(const Observation& observation) const;
  [[nodiscard]] std::vector<Point> used_up_by(const Observation& observation) const;
  [[nodiscard]] Axes unasked_axes(const Point& point) const;
  void add(const Point& point);
  void remove(const Point& point);
  [[nodiscard]] Grid::Remainder remainder() const;

  const Cube& cube_;
  Grid grid_;
  std::optional<std::int64_t> shuffle_key_;
  /// How many observations use up each point, by its fingerprint.
  std::unordered_map<std::uint64_t, std::int64_t> uses_;
  /// The groups of asked parameters that points lack, each with the number of such points.
  std::map<Axes, std::int64_t> unasked_;
  /// The points of each set. Kept only if some parameter is asked for, since only then do a set's
  /// parameters change between its observations.
  std::map<std::int64_t, std::vector<Point>> points_;
  std::int64_t cursor_ = 0;  ///< Every set before it, in the order of the walk, has been tried.
};

}  // namespace tunemq::search
