#include "search/gp/pattern_search.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

constexpr int kRandomPoints = 100;
constexpr int kMutations = 150;
constexpr std::size_t kStartingPoints = 3;
constexpr int kRounds = 8;
constexpr double kFirstStepSize = 0.08;
/// At most this many values of a categorical choice are tried in one round.
constexpr std::int64_t kMaxCategories = 6;
/// With more axes, each round probes about this many of them, so that its cost stays bounded.
constexpr std::size_t kMaxProbedAxes = 20;
/// In a grid whose axes have no more values than this together, each round probes all of them.
constexpr std::int64_t kMaxProbedValues = 64;

struct RatedPoint {
  Point point;
  double rating = 0;
};

/// Moves by `shift`, or to a neighbour if that would leave a discrete value as it is.
double moved(const Axis& axis, double position, double shift, Random& random) {
  if (!axis.ordered()) return axis.neighbour(position, random);
  const double target = axis.snap(position + shift);
  return axis.levels() > 0 && target == position ? axis.neighbour(position, random) : target;
}

/// Changes a few axes, at a scale that is itself random.
Point mutation(Point point, ProposalRequest& request) {
  const auto& axes = request.cube.varying();
  Random& random = request.random;
  const double scale = 0.4 * std::pow(0.03, random.uniform());
  do {
    const std::size_t axis = axes[random.below(axes.size())];
    if (is_absent(point[axis])) continue;
    point[axis] = moved(request.cube.axis(axis), point[axis], scale * random.normal(), random);
  } while (random.uniform() < 0.6);
  return point;
}

bool is_small_grid(const Cube& cube) {
  if (!cube.is_coarse_grid()) return false;
  std::int64_t values = 0;
  for (const std::size_t axis : cube.varying()) values += cube.axis(axis).levels();
  return values <= kMaxProbedValues;
}

class PatternSearch {
 public:
  PatternSearch(const AcquisitionFunction& acquisition, ProposalRequest& request, RatedPoint start)
      : acquisition_(acquisition),
        request_(request),
        best_(std::move(start)),
        step_sizes_(request.cube.size(), kFirstStepSize),
        probes_all_values_(is_small_grid(request.cube)) {}

  const RatedPoint& run() {
    for (int round = 0; round < kRounds; ++round) {
      const double before = best_.rating;
      advance();
      // Another round would probe the same points.
      if (probes_all_values_ && best_.rating == before) break;
    }
    return best_;
  }

 private:
  /// Probes each axis alone, then tries all the moves that helped at once.
  void advance() {
    std::vector<Point> probes;
    std::vector<std::size_t> probed_axes;
    std::vector<bool> probed(request_.cube.size());
    const std::size_t axes = request_.cube.varying().size();
    const bool skips_some = axes > kMaxProbedAxes && !probes_all_values_;
    for (const std::size_t axis : request_.cube.varying()) {
      if (skips_some && request_.random.below(axes) >= kMaxProbedAxes) continue;
      probed[axis] = true;
      for (const double position : positions_to_probe(axis)) {
        Point probe = best_.point;
        probe[axis] = position;
        if (position == best_.point[axis] || !request_.make_valid_and_check_new(probe)) continue;
        probes.push_back(std::move(probe));
        probed_axes.push_back(axis);
      }
    }
    const RatedPoint origin = best_;
    const auto ratings = rate(probes);
    Point combined = origin.point;
    std::vector<double> reached(combined.size(), origin.rating);
    for (std::size_t index = 0; index < probes.size(); ++index) {
      const std::size_t axis = probed_axes[index];
      if (ratings[index] <= reached[axis]) continue;
      reached[axis] = ratings[index];
      combined[axis] = probes[index][axis];
    }
    for (std::size_t axis = 0; axis < combined.size(); ++axis) {
      if (probed[axis]) step_sizes_[axis] *= reached[axis] > origin.rating ? 1.2 : 0.4;
    }
    std::vector<Point> joint_moves;
    for (const double share : {0.5, 1.0, 2.0}) {
      Point joint_move = combined;
      for (const std::size_t axis : request_.cube.varying()) {
        if (!request_.cube.axis(axis).ordered()) continue;
        joint_move[axis] = std::lerp(origin.point[axis], combined[axis], share);
      }
      if (request_.make_valid_and_check_new(joint_move))
        joint_moves.push_back(std::move(joint_move));
    }
    rate(joint_moves);
  }

  std::vector<double> positions_to_probe(std::size_t index) {
    const Axis& axis = request_.cube.axis(index);
    const double position = best_.point[index];
    if (is_absent(position)) return {};
    if (axis.ordered() && !probes_all_values_) {
      return {moved(axis, position, -step_sizes_[index], request_.random),
              moved(axis, position, step_sizes_[index], request_.random)};
    }
    const std::int64_t count =
        probes_all_values_ ? axis.levels() : std::min(axis.levels(), kMaxCategories);
    std::vector<double> positions;
    positions.reserve(static_cast<std::size_t>(count));
    const auto first = static_cast<std::int64_t>(request_.random.below(axis.levels()));
    for (std::int64_t turn = 0; turn < count; ++turn) {
      positions.push_back(axis.position_of_level((first + turn) % axis.levels()));
    }
    return positions;
  }

  std::vector<double> rate(const std::vector<Point>& points) {
    if (points.empty()) return {};
    auto ratings = acquisition_(points);
    const auto top = std::ranges::max_element(ratings);
    if (*top > best_.rating) best_ = {points[top - ratings.begin()], *top};
    return ratings;
  }

  const AcquisitionFunction& acquisition_;
  ProposalRequest& request_;
  RatedPoint best_;
  std::vector<double> step_sizes_;
  bool probes_all_values_;
};

}  // namespace

std::optional<Point> maximize_by_pattern_search(const AcquisitionFunction& acquisition,
                                                const EncodedTrials& best_results,
                                                ProposalRequest& request) {
  std::vector<Point> points;
  for (int index = 0; index < kRandomPoints + kMutations; ++index) {
    // The best result gets half of the mutations.
    const std::size_t leader = index % 2 == 0 ? 0 : request.random.below(best_results.size());
    Point point =
        index < kMutations ? mutation(best_results[leader]->point, request) : request.empty_point();
    if (request.make_valid_and_check_new(point)) points.push_back(std::move(point));
  }
  if (points.empty()) return std::nullopt;

  const auto ratings = acquisition(points);
  const auto order = ascending_order(ratings);
  std::optional<RatedPoint> best;
  for (std::size_t rank = 0; rank < std::min(kStartingPoints, order.size()); ++rank) {
    const std::size_t start = order[order.size() - 1 - rank];
    PatternSearch search(acquisition, request, {points[start], ratings[start]});
    const RatedPoint& found = search.run();
    if (!best || found.rating > best->rating) best = found;
  }
  return best->point;
}

}  // namespace tunemq::search
