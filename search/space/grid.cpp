#include "search/space/grid.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>

namespace tunemq::search {
namespace {

/// Counting is given up if a layer has more nodes. Only spaces of millions of sets get there.
constexpr std::size_t kWidestLayer = 20'000;

/// The later axes that are known to be inactive.
using SwitchedOff = std::set<std::size_t>;

struct Dependent {
  std::size_t axis = 0;
  const Cube::AxisCondition* requirement = nullptr;
};

std::vector<std::vector<Dependent>> dependents_by_parent(const Cube& cube) {
  std::vector<std::vector<Dependent>> dependents(cube.size());
  for (std::size_t index = 0; index < cube.size(); ++index) {
    for (const auto& requirement : cube.conditions(index))
      dependents[requirement.parent].push_back({index, &requirement});
  }
  return dependents;
}

/// Splits an axis into runs of levels that have the same effect on later axes, and gives their
/// edges. A level that a condition names is a run by itself.
std::vector<std::int64_t> run_edges(const Axis& axis, const std::vector<Dependent>& dependents) {
  std::set<std::int64_t> edges{0, axis.levels()};
  for (const Dependent& dependent : dependents) {
    for (const double position : dependent.requirement->positions) {
      if (is_absent(position)) continue;
      edges.insert({axis.level_at(position), axis.level_at(position) + 1});
    }
  }
  return {edges.begin(), edges.end()};
}

SwitchedOff after(SwitchedOff off, const std::vector<Dependent>& dependents, double position) {
  for (const Dependent& dependent : dependents) {
    if (std::ranges::count(dependent.requirement->positions, position) == 0)
      off.insert(dependent.axis);
  }
  return off;
}

bool is_continuous_anywhere(const Cube& cube) {
  return std::ranges::any_of(cube.varying(),
                             [&](std::size_t index) { return cube.axis(index).levels() == 0; });
}

}  // namespace

Grid::Grid(const Cube& cube) : cube_(&cube) {
  if (is_continuous_anywhere(cube)) return;
  size_ = kTooManyToCount;
  if (build_layers()) count_sets();
}

bool Grid::build_layers() {
  const auto dependents = dependents_by_parent(*cube_);
  std::map<SwitchedOff, std::size_t> nodes{{{}, 0}};
  for (std::size_t index = 0; index < cube_->size(); ++index) {
    const Axis& axis = cube_->axis(index);
    const auto edges = run_edges(axis, dependents[index]);
    auto& layer = layers_.emplace_back(nodes.size());
    std::map<SwitchedOff, std::size_t> next_nodes;
    for (const auto& [switched_off, place] : nodes) {
      Node& node = layer[place];
      SwitchedOff later = switched_off;
      node.active = later.erase(index) == 0;
      const auto next_node = [&](double position) {
        return next_nodes.try_emplace(after(later, dependents[index], position), next_nodes.size())
            .first->second;
      };
      if (!node.active) node.runs.push_back({.next = next_node(kAbsent)});
      for (std::size_t edge = 0; node.active && edge + 1 < edges.size(); ++edge) {
        node.runs.push_back({edges[edge], edges[edge + 1] - edges[edge],
                             next_node(axis.position_of_level(edges[edge]))});
      }
      if (next_nodes.size() > kWidestLayer) return false;
    }
    nodes = std::move(next_nodes);
  }
  layers_.push_back({Node{.sets = 1}});
  return true;
}

void Grid::count_sets() {
  for (std::size_t index = cube_->size(); index-- > 0;) {
    for (Node& node : layers_[index]) {
      for (const Run& run : node.runs) {
        const std::int64_t each = layers_[index + 1][run.next].sets;
        const bool fits = run.levels <= (kTooManyToCount - node.sets) / each;
        node.sets = fits ? node.sets + (run.levels * each) : kTooManyToCount;
      }
    }
  }
  size_ = layers_.front().front().sets;
}

Point Grid::at(std::int64_t index) const {
  Point point(cube_->size(), kAbsent);
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const Node& node = layers_[axis][place];
    for (const Run& run : node.runs) {
      const std::int64_t each = layers_[axis + 1][run.next].sets;
      if (index / each >= run.levels) {
        index -= run.levels * each;
        continue;
      }
      if (node.active) {
        point[axis] = cube_->axis(axis).position_of_level(run.first_level + (index / each));
      }
      index %= each;
      place = run.next;
      break;
    }
  }
  return point;
}

Grid::Remainder Grid::remainder(const std::vector<const Point*>& patterns) const {
  return remainder_from(0, 0, patterns);
}

Grid::Remainder Grid::remainder_from(std::size_t axis, std::size_t place,
                                     const std::vector<const Point*>& patterns) const {
  const Node& node = layers_[axis][place];
  if (patterns.empty()) return {node.sets};
  std::vector<const Point*> at_any_level;
  std::map<std::int64_t, std::vector<const Point*>> by_level;
  for (const Point* pattern : patterns) {
    const std::span rest = std::span(*pattern).subspan(axis);
    if (std::ranges::all_of(rest, is_absent)) return {};
    (is_absent(rest[0]) ? at_any_level : by_level[cube_->axis(axis).level_at(rest[0])])
        .push_back(pattern);
  }

  Remainder total;
  std::int64_t index = 0;
  for (const Run& run : node.runs) {
    // The levels that no pattern names all leave the same, so that is computed once.
    std::optional<Remainder> of_unnamed;
    const std::int64_t end = run.first_level + run.levels;
    for (std::int64_t level = run.first_level; level < end;) {
      const auto named = by_level.lower_bound(level);
      const std::int64_t unnamed =
          std::min(named == by_level.end() ? end : named->first, end) - level;
      Remainder each;
      if (unnamed > 0) {
        if (!of_unnamed) of_unnamed = remainder_from(axis + 1, run.next, at_any_level);
        each = *of_unnamed;
      } else {
        named->second.insert(named->second.end(), at_any_level.begin(), at_any_level.end());
        each = remainder_from(axis + 1, run.next, named->second);
      }
      const std::int64_t levels = std::max<std::int64_t>(unnamed, 1);
      if (total.sets == 0) total.first = index + each.first;
      total.sets += levels * each.sets;
      index += levels * layers_[axis + 1][run.next].sets;
      level += levels;
    }
  }
  return total;
}

std::int64_t shuffled(std::int64_t index, std::int64_t size, std::int64_t key) {
  // A Feistel network permutes the numbers below the next power of four. It is applied again until
  // the result is below `size` (cycle walking).
  constexpr std::uint64_t kFeistelRounds = 6;
  const auto half = (std::bit_width(static_cast<std::uint64_t>(size)) + 1U) / 2U;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  auto word = static_cast<std::uint64_t>(index);
  do {
    for (std::uint64_t round = 0; round < kFeistelRounds; ++round) {
      const std::uint64_t low = word & mask;
      const std::uint64_t noise =
          Random(key, static_cast<std::int64_t>((low * kFeistelRounds) + round)).bits();
      word = (low << half) | (((word >> half) ^ noise) & mask);
    }
  } while (word >= static_cast<std::uint64_t>(size));
  return static_cast<std::int64_t>(word);
}

}  // namespace tunemq::search
