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

EvidenceList latest(const EvidenceList& list, std::size_t limit) {
  return {list.end() - static_cast<std::ptrdiff_t>(std::min(limit, list.size())), list.end()};
}

void sort_without_repeats(EvidenceList& list) {
  std::ranges::sort(list, {}, &Evidence::number);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

EvidenceList::iterator place_of(EvidenceList& list, const Evidence& evidence) {
  return std::ranges::lower_bound(list, evidence.number, {}, &Evidence::number);
}

}  // namespace

Evidence::Evidence(const Observation& observation, Point position, std::size_t objectives)
    : number(observation.number),
      point(std::move(position)),
      outcome(observation.outcome),
      losses(observation.losses),
      violation(observation.violation),
      step(observation.step),
      rungs(observation.rungs) {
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

bool History::Better::operator()(const Evidence* a, const Evidence* b) const {
  const auto key = [](const Evidence& evidence) {
    const bool partial = evidence.outcome == Outcome::partial;
    return std::tuple(evidence.outcome == Outcome::failed, evidence.violation, partial,
                      partial ? -evidence.step : 0,
                      evidence.losses.empty() ? 0 : evidence.losses.front(), evidence.number);
  };
  return key(*a) < key(*b);
}

void History::record(Evidence evidence) {
  auto place = std::ranges::lower_bound(all_, evidence.number, {},
                                        [](const auto& known) { return known->number; });
  if (place != all_.end() && (*place)->number == evidence.number) {
    const Evidence& old = **place;
    if (old.outcome == Outcome::pending) pending_.erase(place_of(pending_, old));
    if (old.is_result()) {
      results_.erase(place_of(results_, old));
      best_first_.erase(&old);
    }
    **place = std::move(evidence);
  } else {
    place = all_.insert(place, std::make_unique<Evidence>(std::move(evidence)));
  }
  const Evidence& now = **place;
  if (now.outcome == Outcome::pending) pending_.insert(place_of(pending_, now), &now);
  if (now.is_result()) {
    results_.insert(place_of(results_, now), &now);
    best_first_.insert(&now);
  }
}

EvidenceList History::pending(std::size_t limit) const { return latest(pending_, limit); }

EvidenceList History::results_after(std::int64_t number) const {
  return {std::ranges::upper_bound(results_, number, {}, &Evidence::number), results_.end()};
}

EvidenceList History::leaders(std::size_t limit) const {
  EvidenceList leaders(best_first_.begin(),
                       std::next(best_first_.begin(), static_cast<std::ptrdiff_t>(limit)));
  if (objectives_ == 1) return leaders;
  const EvidenceList recent = latest(results_, kFrontWindow);
  leaders.insert(leaders.end(), recent.begin(), recent.end());
  sort_without_repeats(leaders);
  return best_of(leaders, objectives_, limit);
}

EvidenceList History::digest(std::size_t limit) const {
  if (results_.size() <= limit) return results_;
  EvidenceList chosen = latest(results_, limit / 3);
  const EvidenceList best = leaders(limit / 3);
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
