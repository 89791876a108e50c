#include "search/samplers/tried_sets.hpp"

#include <algorithm>
#include <utility>

namespace tunemq::search {

TriedSets::TriedSets(const Cube& cube, std::optional<std::int64_t> shuffle_key)
    : cube_(cube), grid_(cube), shuffle_key_(shuffle_key) {}

bool TriedSets::has_asked_for_all(const Observation& observation) const {
  if (observation.earlier_revision) return false;
  if (observation.outcome != Outcome::failed) {
    return observation.outcome == Outcome::completed || observation.outcome == Outcome::partial;
  }
  // A failure may be chance, and must not close a branch to a search that samples. But a walk in
  // order would repeat it for every value that it did not ask for, so there its values take the
  // blame, if it had any.
  return !shuffle_key_ && std::ranges::any_of(cube_.varying(), [&](std::size_t axis) {
    return observation.params.contains(cube_.name(axis));
  });
}

std::vector<Point> TriedSets::used_up_by(const Observation& observation) const {
  // A set from an earlier experiment may be tried again, because only this experiment's own trials
  // can become its best.
  if (observation.number < 0) return {};
  // A set with a parameter that has since been removed is none of today's.
  if (observation.earlier_revision && cube_.has_unknown_name(observation.params)) return {};

  const bool asked_for_all = has_asked_for_all(observation);
  std::vector<Point> points;
  const auto use_up = [&](const Params& params) {
    Point point = cube_.encode(params);
    if (cube_.holds(point, params) && (asked_for_all || unasked_axes(point).empty())) {
      points.push_back(std::move(point));
    }
  };
  use_up(observation.params);
  if (!observation.proposed.empty()) use_up(observation.as_proposed(!asked_for_all));
  return points;
}

TriedSets::Axes TriedSets::unasked_axes(const Point& point) const {
  Axes axes = cube_.asked();
  std::erase_if(axes, [&](std::size_t axis) { return !is_absent(point[axis]); });
  return axes;
}

void TriedSets::add(const Point& point) {
  ++uses_[fingerprint(point)];
  if (const Axes axes = unasked_axes(point); !axes.empty()) ++unasked_[axes];
}

void TriedSets::remove(const Point& point) {
  if (--uses_[fingerprint(point)] == 0) uses_.erase(fingerprint(point));
  const Axes axes = unasked_axes(point);
  if (!axes.empty() && --unasked_[axes] == 0) unasked_.erase(axes);
  if (!contains(point)) cursor_ = 0;
}

void TriedSets::record(const Observation& observation) {
  std::vector<Point> points = used_up_by(observation);
  for (const Point& point : points) add(point);
  if (cube_.asked().empty()) return;
  for (const Point& old : std::exchange(points_[observation.number], std::move(points))) {
    remove(old);
  }
}

bool TriedSets::contains(const Point& point) const {
  if (contains_exactly(point)) return true;
  return std::ranges::any_of(unasked_, [&](const auto& group) {
    Point without = point;
    for (const std::size_t axis : group.first) without[axis] = kAbsent;
    return contains_exactly(without);
  });
}

bool TriedSets::is_countable() const {
  return grid_.size().value_or(kTooManyToCount) != kTooManyToCount;
}

Grid::Remainder TriedSets::remainder() const {
  std::vector<const Point*> all;
  for (const auto& [number, points] : points_) {
    for (const Point& point : points) all.push_back(&point);
  }
  return grid_.remainder(all);
}

std::int64_t TriedSets::count_untried() const {
  return unasked_.empty() ? *grid_.size() - std::ssize(uses_) : remainder().sets;
}

std::optional<Point> TriedSets::next_untried() {
  if (!unasked_.empty()) {
    // One point may use up billions of sets, too many to walk past.
    const Grid::Remainder left = remainder();
    return left.sets > 0 ? std::optional(grid_.at(left.first)) : std::nullopt;
  }
  for (const std::int64_t size = *grid_.size(); cursor_ < size; ++cursor_) {
    Point point = grid_.at(shuffle_key_ ? shuffled(cursor_, size, *shuffle_key_) : cursor_);
    if (!contains(point)) return point;
  }
  return std::nullopt;
}

}  // namespace tunemq::search
