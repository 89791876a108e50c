#include "search/samplers/climb.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

constexpr int kRandomPoints = 100;
constexpr int kMutations = 150;
constexpr std::size_t kClimbers = 3;
constexpr int kRounds = 8;
constexpr double kFirstStride = 0.08;
/// Of a choice of names, at most this many others are tried in one round.
constexpr std::int64_t kMostNames = 6;

struct Rated {
  Point point;
  double merit = 0;
};

/// Moves by `shift`, or to a neighbour if that would leave a discrete value as it is.
double moved(const Axis& axis, double position, double shift, Random& random) {
  if (!axis.ordered()) return axis.neighbour(position, random);
  const double target = axis.snap(position + shift);
  return axis.levels() > 0 && target == position ? axis.neighbour(position, random) : target;
}

/// Changes a few axes, at a scale that is itself random.
Point mutation(Point point, Request& request) {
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

class Climber {
 public:
  Climber(const Merit& merit, Request& request, Rated start)
      : merit_(merit),
        request_(request),
        best_(std::move(start)),
        strides_(request.cube.size(), kFirstStride) {}

  /// Probes each axis alone, then tries all the moves that helped at once.
  void advance() {
    std::vector<Point> probes;
    std::vector<std::size_t> probed_axes;
    for (const std::size_t axis : request_.cube.varying()) {
      for (const double position : positions_to_probe(axis)) {
        Point probe = best_.point;
        probe[axis] = position;
        if (position == best_.point[axis] || !request_.admit(probe)) continue;
        probes.push_back(std::move(probe));
        probed_axes.push_back(axis);
      }
    }
    const Rated origin = best_;
    const auto merits = rate(probes);
    Point combined = origin.point;
    std::vector<double> reached(combined.size(), origin.merit);
    for (std::size_t index = 0; index < probes.size(); ++index) {
      const std::size_t axis = probed_axes[index];
      if (merits[index] <= reached[axis]) continue;
      reached[axis] = merits[index];
      combined[axis] = probes[index][axis];
    }
    for (std::size_t axis = 0; axis < combined.size(); ++axis) {
      strides_[axis] *= reached[axis] > origin.merit ? 1.2 : 0.4;
    }
    std::vector<Point> leaps;
    for (const double share : {0.5, 1.0, 2.0}) {
      Point leap = combined;
      for (const std::size_t axis : request_.cube.varying()) {
        if (!request_.cube.axis(axis).ordered()) continue;
        leap[axis] = std::lerp(origin.point[axis], combined[axis], share);
      }
      if (request_.admit(leap)) leaps.push_back(std::move(leap));
    }
    rate(leaps);
  }

  [[nodiscard]] const Rated& best() const { return best_; }

 private:
  std::vector<double> positions_to_probe(std::size_t index) {
    const Axis& axis = request_.cube.axis(index);
    const double position = best_.point[index];
    if (is_absent(position)) return {};
    if (axis.ordered()) {
      return {moved(axis, position, -strides_[index], request_.random),
              moved(axis, position, strides_[index], request_.random)};
    }
    std::vector<double> names;
    const auto first = static_cast<std::int64_t>(request_.random.below(axis.levels()));
    for (std::int64_t turn = 0; turn < std::min(axis.levels(), kMostNames); ++turn) {
      names.push_back(axis.position_of_level((first + turn) % axis.levels()));
    }
    return names;
  }

  std::vector<double> rate(const std::vector<Point>& points) {
    if (points.empty()) return {};
    auto merits = merit_(points);
    const auto top = std::ranges::max_element(merits);
    if (*top > best_.merit) best_ = {points[top - merits.begin()], *top};
    return merits;
  }

  const Merit& merit_;
  Request& request_;
  Rated best_;
  std::vector<double> strides_;
};

}  // namespace

std::optional<Point> climb(const Merit& merit, const EvidenceList& leaders, Request& request) {
  std::vector<Point> points;
  for (int index = 0; index < kRandomPoints + kMutations; ++index) {
    // The first leader gets half of the mutations.
    const std::size_t leader = index % 2 == 0 ? 0 : request.random.below(leaders.size());
    Point point = index < kMutations ? mutation(leaders[leader]->point, request) : request.blank();
    if (request.admit(point)) points.push_back(std::move(point));
  }
  if (points.empty()) return std::nullopt;

  const auto merits = merit(points);
  const auto order = ascending_order(merits);
  std::optional<Rated> best;
  for (std::size_t rank = 0; rank < std::min(kClimbers, order.size()); ++rank) {
    const std::size_t start = order[order.size() - 1 - rank];
    Climber climber(merit, request, {points[start], merits[start]});
    for (int round = 0; round < kRounds; ++round) climber.advance();
    if (!best || climber.best().merit > best->merit) best = climber.best();
  }
  return best->point;
}

}  // namespace tunemq::search
