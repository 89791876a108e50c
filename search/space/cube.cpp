#include "search/space/cube.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "schemas/base/result.hpp"

namespace tunemq::search {

Cube::Cube(Space space) : space_(std::move(space)) {
  for (const Parameter& parameter : space_) {
    auto& conditions = conditions_.emplace_back();
    for (const Condition& condition : parameter.when) {
      const auto parent = static_cast<std::size_t>(
          std::ranges::find(space_, condition.parameter, &Parameter::name) - space_.begin());
      ensure(parent < axes_.size(), "a parameter comes after those that its conditions name");
      AxisCondition& requirement = conditions.emplace_back(AxisCondition{.parent = parent});
      for (const Value& value : condition.values) {
        requirement.positions.push_back(axes_[parent].position_of(value));
      }
    }
    if (axes_.emplace_back(parameter.domain).varies()) varying_.push_back(axes_.size() - 1);
    if (parameter.asked) asked_.push_back(axes_.size() - 1);
  }
  find_shared_names();
}

void Cube::find_shared_names() {
  // Of more names, a search sees each too seldom to learn what it does.
  constexpr std::int64_t kMaxNames = 16;
  first_shared_name_.resize(size());
  std::vector<std::pair<List, std::size_t>> lists;  // Each with the first axis that has it.
  for (const std::size_t index : varying_) {
    const Axis& choice = axis(index);
    if (choice.ordered() || choice.levels() > kMaxNames) continue;
    List names;
    for (std::int64_t level = 0; level < choice.levels(); ++level)
      names.push_back(choice.value_at(choice.position_of_level(level)));
    const auto known = std::ranges::find(lists, names, &std::pair<List, std::size_t>::first);
    if (known == lists.end()) {
      lists.emplace_back(std::move(names), index);
      continue;
    }
    std::optional<std::size_t>& first = first_shared_name_[known->second];
    if (!first) first = std::exchange(shared_names_, shared_names_ + names.size());
    first_shared_name_[index] = first;
  }
}

std::vector<double> Cube::shared_name_counts(const Point& point,
                                             const std::vector<std::size_t>& axes) const {
  std::vector<double> counts(shared_names_);
  for (const std::size_t index : axes) {
    const std::optional<std::size_t> first = first_shared_name_[index];
    if (!first || is_absent(point[index])) continue;
    const auto names = static_cast<std::size_t>(axis(index).levels());
    for (std::size_t name = 0; name < names; ++name)
      counts[*first + name] -= 1 / static_cast<double>(names);
    counts[*first + static_cast<std::size_t>(axis(index).level_at(point[index]))] += 1;
  }
  return counts;
}

bool Cube::varies_a_number() const {
  return std::ranges::any_of(varying_, [&](std::size_t index) { return axis(index).ordered(); });
}

bool Cube::is_coarse_grid() const {
  return std::ranges::all_of(varying_, [&](std::size_t index) { return axis(index).is_coarse(); });
}

bool Cube::AxisCondition::holds(const Point& point) const {
  const double position = point[parent];
  return (low <= position && position <= high) ||
         std::ranges::find(positions, position) != positions.end();
}

bool Cube::is_active(std::size_t index, const Point& point) const {
  return std::ranges::all_of(
      conditions_[index], [&](const AxisCondition& condition) { return condition.holds(point); });
}

Point Cube::encode(const Params& params) const {
  Point point(size(), kAbsent);
  for (std::size_t index = 0; index < size(); ++index) {
    const Value* value = params.find(name(index));
    if (value != nullptr && is_active(index, point)) point[index] = axis(index).position_of(*value);
  }
  return point;
}

bool Cube::holds(const Point& point, const Params& params) const {
  for (std::size_t index = 0; index < size(); ++index) {
    if (axis(index).holds(point[index]) || !is_active(index, point)) continue;
    if (!space_[index].asked || params.contains(name(index))) return false;
  }
  return true;
}

bool Cube::has_unknown_name(const Params& params) const {
  return std::ranges::any_of(params, [&](const Map::Entry& entry) {
    return std::ranges::find(space_, entry.first, &Parameter::name) == space_.end();
  });
}

Params Cube::decode(const Point& point, const Params& fixed) const {
  Params params;
  params.reserve(size());
  for (std::size_t index = 0; index < size(); ++index) {
    if (!is_active(index, point)) continue;
    const Value* given = fixed.find(name(index));
    params.append(name(index), given != nullptr ? *given : axis(index).value_at(point[index]));
  }
  return params;
}

FixedPositions Cube::encode_fixed(const Params& fixed) const {
  FixedPositions fixed_positions(fixed.empty() ? 0 : size());
  for (std::size_t index = 0; index < fixed_positions.size(); ++index) {
    if (const Value* value = fixed.find(name(index)))
      fixed_positions[index] = axis(index).position_of(*value);
  }
  return fixed_positions;
}

void Cube::make_valid(Point& point, const FixedPositions& fixed_positions, Random& random) const {
  for (std::size_t index = 0; index < size(); ++index) {
    double& position = point[index];
    if (!is_active(index, point)) {
      position = kAbsent;
    } else if (!fixed_positions.empty() && fixed_positions[index]) {
      position = *fixed_positions[index];
    } else {
      position =
          is_absent(position) ? axis(index).draw(random.uniform()) : axis(index).snap(position);
    }
  }
}

Point Cube::without_inactive(Point point) const {
  for (std::size_t index = 0; index < size(); ++index) {
    if (!is_active(index, point)) point[index] = kAbsent;
  }
  return point;
}

double Cube::squared_distance(const Point& a, const Point& b) const {
  double sum = 0;
  for (const std::size_t index : varying_) {
    const double gap = a[index] - b[index];
    if (!is_absent(gap) && gap != 0) sum += axis(index).ordered() ? gap * gap : 0.25;
  }
  return sum;
}

std::uint64_t fingerprint(const Point& point) {
  std::uint64_t hash = 0;
  for (const double position : point) {
    const auto word = is_absent(position) ? -1 : std::bit_cast<std::int64_t>(position + 0.0);
    hash = Random(static_cast<std::int64_t>(hash), word).bits();
  }
  return hash;
}

}  // namespace tunemq::search
