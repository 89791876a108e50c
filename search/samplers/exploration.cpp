#include "search/samplers/exploration.hpp"

#include <algorithm>
#include <cmath>

namespace tunemq::search {
namespace {

/// The fewer there are to pick from, the less the model's opinion counts.
constexpr double kFewestCandidates = 10;
constexpr double kMaxCandidates = 128;

}  // namespace

std::vector<Point> exploration_candidates(ProposalRequest& request, const EncodedTrials& results) {
  double full_steps = 0;
  double stopped_steps = 0;
  double stopped = 0;
  for (const EncodedTrial* result : results) {
    full_steps = std::max(full_steps, result->step);
    if (!result->was_stopped()) continue;
    stopped_steps += result->step;
    stopped += 1;
  }
  if (stopped == 0 || request.random.uniform() * full_steps <= stopped_steps / stopped) return {};

  const double count =
      kFewestCandidates * std::pow(kMaxCandidates / kFewestCandidates, request.random.uniform());
  std::vector<Point> points;
  for (auto draws = static_cast<int>(count); draws > 0; --draws) {
    Point point = request.empty_point();
    if (request.make_valid_and_check_new(point)) points.push_back(std::move(point));
  }
  return points;
}

}  // namespace tunemq::search
