#include "search/gp/pattern_search.hpp"

#include <gmock/gmock.h>

#include <numeric>

namespace tunemq::search {
namespace {

std::vector<double> sums_of_positions(std::span<const Point> points) {
  std::vector<double> sums;
  for (const Point& point : points) sums.push_back(std::reduce(point.begin(), point.end()));
  return sums;
}

TEST(PatternSearch, MissesNoAxisOfASmallGridWithManyOfThem) {
  Space switches;
  for (int axis = 0; axis < 32; ++axis)
    switches.push_back({.name = std::to_string(axis), .domain = IntRange{0, 1}});
  const Cube cube(switches);
  const History history(1);
  const TriedSets tried(cube, std::nullopt);
  const EncodedTrial all_off({}, Point(cube.size(), cube.axis(0).position_of_level(0)), 1);

  for (std::int64_t seed = 0; seed < 50; ++seed) {
    ProposalRequest request{cube, history, tried, 0, cube.encode_fixed({}), Random(seed, 0)};
    EXPECT_EQ(maximize_by_pattern_search(sums_of_positions, {&all_off}, request),
              Point(cube.size(), cube.axis(0).position_of_level(1)))
        << seed;
  }
}

}  // namespace
}  // namespace tunemq::search
