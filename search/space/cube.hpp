/// A space as samplers see it: the unit cube, with one axis for each parameter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "search/space/axis.hpp"

namespace tunemq::search {

/// A position on each axis.
using Point = std::vector<double>;
/// For each axis, the position that was given and may not be changed. Empty if there is none.
using Pins = std::vector<std::optional<double>>;

class Cube {
 public:
  /// A condition of some axis: `parent` is at one of the positions.
  struct Gate {
    std::size_t parent = 0;
    std::vector<double> positions;
  };

  explicit Cube(Space space);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] std::size_t size() const { return axes_.size(); }
  [[nodiscard]] const Axis& axis(std::size_t index) const { return axes_[index]; }
  [[nodiscard]] const std::string& name(std::size_t index) const { return space_[index].name; }
  [[nodiscard]] const std::vector<Gate>& gates(std::size_t index) const { return gates_[index]; }
  /// The axes that have more than one value.
  [[nodiscard]] const std::vector<std::size_t>& varying() const { return varying_; }

  [[nodiscard]] Point encode(const Params& params) const;
  /// The parameters at a settled point; those in `fixed` keep their values as given.
  [[nodiscard]] Params decode(const Point& point, const Params& fixed = {}) const;
  [[nodiscard]] Pins pin(const Params& fixed) const;

  /// Makes any point a valid one: snaps each position, clears the inactive ones and draws those
  /// that are active but absent. So a sampler may move a point freely and ignore conditions.
  void settle(Point& point, const Pins& pins, Random& random) const;

 private:
  [[nodiscard]] bool is_active(std::size_t index, const Point& point) const;

  Space space_;
  std::vector<Axis> axes_;
  std::vector<std::vector<Gate>> gates_;
  std::vector<std::size_t> varying_;
};

/// Equal for equal points.
[[nodiscard]] std::uint64_t fingerprint(const Point& point);

}  // namespace tunemq::search
