/// Encodes parameter sets as points of the unit cube, which has one axis for each parameter.
/// Samplers work on points, and only this class knows the conditions between parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "search/space/axis.hpp"

namespace tunemq::search {

/// A position on each axis.
using Point = std::vector<double>;
/// For each axis, the position of a value that the user fixed, as in a partial `initial` set. The
/// whole list is empty if no value is fixed.
using FixedPositions = std::vector<std::optional<double>>;

class Cube {
 public:
  /// An encoded `when`: it holds if the axis `parent` is at one of the positions. A condition that
  /// was inferred, and not declared, may hold from `low` to `high` instead.
  struct AxisCondition {
    std::size_t parent = 0;
    std::vector<double> positions;
    double low = 1;
    double high = 0;

    [[nodiscard]] bool holds(const Point& point) const;
    bool operator==(const AxisCondition&) const = default;
  };

  explicit Cube(Space space);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] std::size_t size() const { return axes_.size(); }
  [[nodiscard]] const Axis& axis(std::size_t index) const { return axes_[index]; }
  [[nodiscard]] const std::string& name(std::size_t index) const { return space_[index].name; }
  [[nodiscard]] const std::vector<AxisCondition>& conditions(std::size_t index) const {
    return conditions_[index];
  }
  void set_conditions(std::size_t index, std::vector<AxisCondition> conditions) {
    conditions_[index] = std::move(conditions);
  }
  /// The axes that have more than one value.
  [[nodiscard]] const std::vector<std::size_t>& varying() const { return varying_; }
  /// Whether one of those is a range or a choice of numbers.
  [[nodiscard]] bool varies_a_number() const;
  /// Whether all of those are coarse.
  [[nodiscard]] bool is_coarse_grid() const;
  /// The axes of the parameters that trials ask for while they run.
  [[nodiscard]] const std::vector<std::size_t>& asked() const { return asked_; }

  [[nodiscard]] Point encode(const Params& params) const;
  /// Whether `params`, which encode to `point`, have a value from the domain of every active
  /// parameter. They may lack the asked ones.
  [[nodiscard]] bool holds(const Point& point, const Params& params) const;
  /// Whether `params` have a name that the space lacks.
  [[nodiscard]] bool has_unknown_name(const Params& params) const;
  /// The parameters at a valid point; those in `fixed` keep their values as given.
  [[nodiscard]] Params decode(const Point& point, const Params& fixed = {}) const;
  [[nodiscard]] FixedPositions encode_fixed(const Params& fixed) const;

  /// Makes any point a valid one: snaps each position, clears the inactive ones and draws those
  /// that are active but absent. So a sampler may move a point freely and ignore conditions.
  void make_valid(Point& point, const FixedPositions& fixed_positions, Random& random) const;
  [[nodiscard]] Point without_inactive(Point point) const;

  /// Parameters that choose among the same names, such as the operation of each layer of a network,
  /// often share what a name does. For each such name, this gives how many of `axes` have it at the
  /// point, less how many would by chance.
  [[nodiscard]] std::vector<double> shared_name_counts(const Point& point,
                                                       const std::vector<std::size_t>& axes) const;
  [[nodiscard]] std::size_t shared_names() const { return shared_names_; }

  /// Over the axes that both points have. Two different categories are half an axis apart.
  [[nodiscard]] double squared_distance(const Point& a, const Point& b) const;

 private:
  void find_shared_names();
  [[nodiscard]] bool is_active(std::size_t index, const Point& point) const;

  Space space_;
  std::vector<Axis> axes_;
  std::vector<std::vector<AxisCondition>> conditions_;
  std::vector<std::size_t> varying_;
  std::vector<std::size_t> asked_;
  std::size_t shared_names_ = 0;
  /// For each axis that shares its names, where they begin in `shared_name_counts`.
  std::vector<std::optional<std::size_t>> first_shared_name_;
};

/// A hash of the point, by which samplers remember what has been tried.
[[nodiscard]] std::uint64_t fingerprint(const Point& point);

}  // namespace tunemq::search
