#include "search/samplers/inferred_conditions.hpp"

#include <algorithm>
#include <numeric>

namespace tunemq::search {
namespace {

using AxisCondition = Cube::AxisCondition;

/// A number with more values than this is compared with a threshold, and not value by value.
constexpr std::int64_t kMaxListedLevels = 16;

/// The results that asked for one parameter, and those that did not.
struct Examples {
  EncodedTrials asked;
  EncodedTrials skipped;

  [[nodiscard]] std::int64_t ruled_out_by(const AxisCondition& condition) const {
    return std::ranges::count_if(
        skipped, [&](const EncodedTrial* result) { return !condition.holds(result->point); });
  }
};

Examples examples_of(std::size_t axis, const EncodedTrials& results) {
  Examples examples;
  for (const EncodedTrial* result : results) {
    if (!is_absent(result->point[axis])) {
      examples.asked.push_back(result);
    } else if (result->outcome != Outcome::failed && !result->earlier_revision) {
      examples.skipped.push_back(result);
    }
  }
  return examples;
}

/// The narrowest conditions on `parent` that all the results which asked fulfil. A threshold lies
/// halfway to the nearest result that did not ask.
std::vector<AxisCondition> conditions_on(std::size_t parent, const Axis& axis,
                                         const Examples& examples) {
  std::vector<double> positions;
  for (const EncodedTrial* result : examples.asked) positions.push_back(result->point[parent]);
  if (std::ranges::any_of(positions, is_absent)) return {};
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  if (!axis.ordered() || (axis.levels() > 0 && axis.levels() <= kMaxListedLevels)) {
    return {{.parent = parent, .positions = positions}};
  }
  double below = -kBeyondAnyPosition;
  double above = kBeyondAnyPosition;
  for (const EncodedTrial* result : examples.skipped) {
    const double position = result->point[parent];
    if (position < positions.front()) below = std::max(below, position);
    if (position > positions.back()) above = std::min(above, position);
  }
  return {{parent, {}, std::midpoint(below, positions.front()), kBeyondAnyPosition},
          {parent, {}, -kBeyondAnyPosition, std::midpoint(positions.back(), above)}};
}

/// Greedily takes the condition that rules out most of the results that did not ask. It gives none
/// if that leaves many of them unexplained.
std::vector<AxisCondition> explain(const Cube& cube, std::size_t axis, Examples examples) {
  std::vector<AxisCondition> candidates;
  for (const std::size_t parent : cube.varying()) {
    if (parent >= axis) break;
    for (auto& condition : conditions_on(parent, cube.axis(parent), examples)) {
      candidates.push_back(std::move(condition));
    }
  }
  // Programs branch on choices more often than on thresholds, so those win a tie.
  std::ranges::stable_partition(candidates, [](const auto& one) { return !one.positions.empty(); });

  const std::size_t tolerated = examples.skipped.size() / 10;
  std::vector<AxisCondition> chosen;
  while (examples.skipped.size() > tolerated) {
    std::vector<std::int64_t> gains;
    gains.reserve(candidates.size());
    for (const auto& candidate : candidates) gains.push_back(examples.ruled_out_by(candidate));
    const auto most = std::ranges::max_element(gains);
    if (most == gains.end() || *most == 0) return {};
    const AxisCondition& condition = chosen.emplace_back(candidates[most - gains.begin()]);
    std::erase_if(examples.skipped,
                  [&](const EncodedTrial* result) { return !condition.holds(result->point); });
  }
  return chosen;
}

}  // namespace

void infer_conditions(Cube& cube, const EncodedTrials& results) {
  for (const std::size_t axis : cube.asked()) {
    Examples examples = examples_of(axis, results);
    if (examples.skipped.empty()) {
      cube.set_conditions(axis, {});
    } else if (examples.asked.empty()) {
      cube.set_conditions(axis, {{.parent = axis}});  // It never holds.
    } else {
      cube.set_conditions(axis, explain(cube, axis, std::move(examples)));
    }
  }
}

}  // namespace tunemq::search
