/// Encodes the values of one parameter as positions from 0 to 1, so that samplers can treat ranges,
/// integers and choices alike.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <unordered_map>
#include <vector>

#include "schemas/spec/space.hpp"
#include "search/space/random.hpp"

namespace tunemq::search {

/// The position of a parameter that is inactive, or whose value has no place on its axis.
inline constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
[[nodiscard]] inline bool is_absent(double position) { return std::isnan(position); }

/// Further from 0 than any position, and than any squared distance between points.
inline constexpr double kBeyondAnyPosition = 1e9;

/// A count of values or of parameter sets that would overflow is this instead.
inline constexpr std::int64_t kTooManyToCount = std::numeric_limits<std::int64_t>::max();

/// Maps a domain to [0, 1], through the logarithm for a log range. The values of a discrete domain
/// are its levels. Each level owns an equal part of the interval, its cell, and has one position in
/// that cell, so equal values have equal positions. A normal distribution is cut off at
/// kNormalReach deviations.
class Axis {
 public:
  static constexpr double kNormalReach = 4;

  explicit Axis(const Domain& domain);

  /// How many values it has; 0 for a continuous range.
  [[nodiscard]] std::int64_t levels() const { return levels_; }
  [[nodiscard]] bool varies() const { return levels_ != 1; }
  /// Whether it has so few values that the step from one to the next is a large one.
  [[nodiscard]] bool is_coarse() const { return levels_ > 0 && levels_ <= 64; }
  /// Whether near positions mean similar values; false for a categorical choice.
  [[nodiscard]] bool ordered() const { return ordered_; }

  /// Levels are numbered in the order that the spec lists them, which need not be sorted.
  [[nodiscard]] double position_of_level(std::int64_t level) const;
  [[nodiscard]] std::int64_t level_at(double position) const;
  /// A number outside the range gets a position outside [0, 1]. A number between two levels gets a
  /// position between theirs. Any other value that is not in the domain gets kAbsent.
  [[nodiscard]] double position_of(const Value& value) const;
  [[nodiscard]] Value value_at(double position) const;

  /// Whether the position stands for a value of the domain.
  [[nodiscard]] bool holds(double position) const {
    return !is_absent(position) && snap(position) == position;
  }
  /// The nearest position that stands for a value of the domain.
  [[nodiscard]] double snap(double position) const;
  /// The position at this quantile of the domain's own distribution, weights included.
  [[nodiscard]] double draw(double fraction) const;
  /// The position that lies `cells` values higher, or the last one. For discrete axes only.
  [[nodiscard]] double stepped(double position, std::int64_t cells) const;
  /// The next value up or down, chosen at random; for a categorical choice, any other value. For
  /// discrete axes only.
  [[nodiscard]] double neighbour(double position, Random& random) const;

 private:
  void set_up(const Constant& constant);
  void set_up(const Choice& choice);
  void set_up(const RealRange& range);
  void set_up(const IntRange& range);
  void set_up(const Normal& normal);
  void set_up_cells(std::int64_t levels, double relative_step);

  /// Cells are numbered from the smallest value up. A fractional cell lies between two values.
  [[nodiscard]] double position_of_cell(double cell) const;
  [[nodiscard]] std::int64_t cell_at(double position) const;
  [[nodiscard]] double position_of_choice(const Value& value) const;
  [[nodiscard]] double position_among_choices(double number) const;
  [[nodiscard]] double position_of_number(double number) const;
  [[nodiscard]] double real_in_cell(std::int64_t cell) const;

  std::int64_t levels_ = 0;
  bool ordered_ = true;
  bool log_ = false;
  double start_ = 0;          ///< What position 0 stands for: a number or a cell, or its logarithm.
  double end_ = 1;            ///< Likewise for position 1.
  double relative_step_ = 0;  ///< Of a discrete log range: the step divided by the lowest value.

  List values_;                              ///< Of a choice, by cell.
  std::vector<std::int64_t> cell_of_level_;  ///< Of a choice.
  std::vector<std::int64_t> level_of_cell_;  ///< Of a choice.
  std::vector<double> cumulative_weights_;   ///< Of a weighted choice, by cell.
  /// Finds a choice's value quickly, since a batch may list many thousands of files.
  std::unordered_multimap<std::size_t, std::int64_t> cells_by_hash_;
  std::optional<IntRange> integers_;
  RealRange reals_;
  /// A power of ten that makes every value of a stepped real range an integer; 0 if there is none.
  double decimal_scale_ = 0;
  std::optional<Normal> normal_;
};

}  // namespace tunemq::search
