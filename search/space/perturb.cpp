#include "search/space/perturb.hpp"

#include "search/space/cube.hpp"

namespace tunemq::search {
namespace {

constexpr double kResampleChance = 0.25;

double nudge(const Axis& axis, const Domain& domain, const Value& value, Random& random) {
  const double position = axis.position_of(value);
  if (is_absent(position) || !axis.varies()) return position;
  if (random.uniform() < kResampleChance) return kAbsent;
  // Categories have no neighbours, so only resampling changes them.
  if (!axis.ordered()) return position;
  if (std::holds_alternative<Choice>(domain)) return axis.neighbour(position, random);

  const bool up = random.below(2) == 0;
  const double scaled = axis.position_of(*value.number() * (up ? 1.2 : 0.8));
  if (axis.levels() > 0) {
    return axis.snap(scaled) == axis.snap(position) ? axis.neighbour(position, random) : scaled;
  }
  // Scaling would leave zero where it is for ever.
  constexpr double kShiftFromZero = 0.05;
  return scaled != position ? scaled : position + (up ? kShiftFromZero : -kShiftFromZero);
}

}  // namespace

Params perturb(const Space& space, const Params& params, Random& random) {
  const Cube cube(space);
  Point point(cube.size(), kAbsent);
  for (std::size_t index = 0; index < cube.size(); ++index) {
    if (const Value* value = params.find(cube.name(index))) {
      point[index] = nudge(cube.axis(index), space[index].domain, *value, random);
    }
  }
  cube.make_valid(point, {}, random);
  return cube.decode(point);
}

}  // namespace tunemq::search
