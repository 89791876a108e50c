#include "search/samplers/history.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "search/samplers/ranking.hpp"

namespace tunemq::search {
namespace {

/// With several objectives, the best are sought among this many of the latest results.
constexpr std::size_t kFrontWindow = 2048;

bool is_finite(double number) { return std::isfinite(number); }

EncodedTrials latest(const EncodedTrials& list, std::size_t limit) {
  return {list.end() - static_cast<std::ptrdiff_t>(std::min(limit, list.size())), list.end()};
}

void sort_without_repeats(EncodedTrials& list) {
  std::ranges::sort(list, {}, &EncodedTrial::number);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

EncodedTrials::iterator place_of(EncodedTrials& list, const EncodedTrial& trial) {
  return std::ranges::lower_bound(list, trial.number, {}, &EncodedTrial::number);
}

}  // namespace

EncodedTrial::EncodedTrial(const Observation& observation, Point position, std::size_t objectives)
    : number(observation.number),
      point(std::move(position)),
      outcome(observation.outcome),
      losses(observation.losses),
      violation(observation.violation),
      step(observation.step),
      rungs(observation.rungs),
      runs(std::max<std::size_t>(observation.runs.size(), 1)),
      initial(observation.initial),
      earlier_revision(observation.earlier_revision) {
  if (observation.cost && is_finite(*observation.cost) && *observation.cost > 0) {
    cost = std::clamp(*observation.cost, 1e-30, 1e30);
  }
  std::erase_if(rungs, [](const auto& rung) { return !is_finite(rung.first + rung.second); });
  losses.erase(std::ranges::find_if_not(losses, is_finite), losses.end());
  if (!is_finite(step)) step = 0;
  constexpr double kWorstViolation = 1e300;
  violation = violation < kWorstViolation ? std::max(violation, 0.0) : kWorstViolation;

  if (outcome == Outcome::partial && observation.losses.empty()) outcome = Outcome::abandoned;
  const std::size_t needed = outcome == Outcome::partial ? 1 : objectives;
  if (is_result() && losses.size() < needed) outcome = Outcome::failed;
  if (outcome == Outcome::failed) losses.clear();
}

bool History::CoarseOrder::operator()(const EncodedTrial* a, const EncodedTrial* b) const {
  const auto key = [](const EncodedTrial& trial) {
    const bool partial = trial.was_stopped();
    return std::tuple(trial.outcome == Outcome::failed, trial.violation, partial,
                      partial ? -trial.step : 0, trial.losses.empty() ? 0 : trial.losses.front(),
                      trial.number);
  };
  return key(*a) < key(*b);
}

double squared_distance_to_nearest(const Cube& cube, const Point& point,
                                   const EncodedTrials& trials) {
  double least = kBeyondAnyPosition;
  for (const EncodedTrial* trial : trials)
    least = std::min(least, cube.squared_distance(point, trial->point));
  return least;
}

void History::record(EncodedTrial trial) {
  auto place = std::ranges::lower_bound(all_, trial.number, {},
                                        [](const auto& known) { return known->number; });
  if (place != all_.end() && (*place)->number == trial.number) {
    const EncodedTrial& old = **place;
    if (old.outcome == Outcome::pending) pending_.erase(place_of(pending_, old));
    if (old.is_result()) {
      results_.erase(place_of(results_, old));
      best_first_.erase(&old);
    }
    **place = std::move(trial);
  } else {
    place = all_.insert(place, std::make_unique<EncodedTrial>(std::move(trial)));
  }
  const EncodedTrial& now = **place;
  if (now.outcome == Outcome::pending) pending_.insert(place_of(pending_, now), &now);
  if (now.is_result()) {
    results_.insert(place_of(results_, now), &now);
    best_first_.insert(&now);
  }
}

EncodedTrials History::pending(std::size_t limit) const { return latest(pending_, limit); }

EncodedTrials History::results_after(std::int64_t number) const {
  return {std::ranges::upper_bound(results_, number, {}, &EncodedTrial::number), results_.end()};
}

EncodedTrials History::best_results(std::size_t limit) const {
  EncodedTrials best_results(best_first_.begin(),
                             std::next(best_first_.begin(), static_cast<std::ptrdiff_t>(limit)));
  if (objectives_ == 1) return best_results;
  const EncodedTrials recent = latest(results_, kFrontWindow);
  best_results.insert(best_results.end(), recent.begin(), recent.end());
  sort_without_repeats(best_results);
  return best_of(best_results, objectives_, limit);
}

EncodedTrials History::representative_results(std::size_t limit) const {
  if (results_.size() <= limit) return results_;
  EncodedTrials chosen = latest(results_, limit / 3);
  const EncodedTrials best = best_results(limit / 3);
  chosen.insert(chosen.end(), best.begin(), best.end());
  sort_without_repeats(chosen);

  const std::size_t older = results_.size() - (limit / 3);
  const std::size_t room = limit - chosen.size();
  for (std::size_t index = 0; index < room; ++index) {
    chosen.push_back(results_[index * older / room]);
  }
  sort_without_repeats(chosen);
  return chosen;
}

}  // namespace tunemq::search
