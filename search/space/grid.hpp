/// Counts and numbers the parameter sets of a finite space without listing them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "search/space/cube.hpp"

namespace tunemq::search {

/// The most parameter sets that `search: grid` takes on.
inline constexpr std::int64_t kLargestGrid = 1'000'000'000;

/// Numbers the sets in the order of nested loops, with the last parameter innermost. An inactive
/// parameter adds no sets.
///
/// Each set is a path through a layered graph. There is one layer for each axis, with one node for
/// each combination of later axes that the earlier values have made inactive.
class Grid {
 public:
  /// `cube` outlives the grid.
  explicit Grid(const Cube& cube);

  /// Nothing for an infinite space. kTooManyToCount if it has too many sets, or too many
  /// combinations of conditions, to count.
  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  /// `index` is below size(), which is not kTooManyToCount.
  [[nodiscard]] Point at(std::int64_t index) const;

  struct Remainder {
    std::int64_t sets = 0;
    std::int64_t first = 0;  ///< The index of the first of them, if there is any.
  };
  /// The sets that match none of the patterns. A pattern is a valid point, except that an absent
  /// position matches every value. size() is not kTooManyToCount.
  [[nodiscard]] Remainder remainder(const std::vector<const Point*>& patterns) const;

 private:
  /// Consecutive levels that lead to the same node of the next layer.
  struct Run {
    std::int64_t first_level = 0;
    std::int64_t levels = 1;
    std::size_t next = 0;
  };
  struct Node {
    bool active = true;
    std::vector<Run> runs;
    std::int64_t sets = 0;  ///< Paths from here to the end.
  };

  /// Gives false if the graph grew too large to finish.
  bool build_layers();
  void count_sets();
  /// The remainder among the paths from one node, whose earlier axes match all of `patterns`.
  [[nodiscard]] Remainder remainder_from(std::size_t axis, std::size_t place,
                                         const std::vector<const Point*>& patterns) const;

  const Cube* cube_;
  std::vector<std::vector<Node>> layers_;
  std::optional<std::int64_t> size_;
};

/// Where `index` goes in a shuffle of [0, size) that `key` picks, in constant time and memory.
[[nodiscard]] std::int64_t shuffled(std::int64_t index, std::int64_t size, std::int64_t key);

}  // namespace tunemq::search
