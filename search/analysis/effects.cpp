#include "search/analysis/effects.hpp"

#include <algorithm>
#include <cmath>

#include "search/analysis/widen.hpp"

namespace tunemq::search {
namespace {

/// A value of a fine range is at its end if it lies within this share of the range from there.
constexpr double kEdgeZone = 0.1;
/// The loss must rise from the end to a point this far inside, by this many standard errors.
constexpr double kWellInside = 0.3;
constexpr double kSureOfRise = 2;
/// A smaller rise, as a share of the losses' spread, is not worth a wider range.
constexpr double kLeastRise = 0.05;
/// Sets that lie this close on every axis say the same about the slope.
constexpr double kSamePlace = 0.02;

/// A parameter is idle only on this many results for each varying parameter, and this many in all.
constexpr std::size_t kResultsPerAxis = 3;
constexpr std::size_t kResultsForIdle = 16;
/// Each category, or each third of a range, must have this many results.
constexpr double kResultsPerPart = 2;
constexpr double kEvidenceAgainstSmallEffect = 3;
constexpr double kEvidenceAgainstFittedEffect = -0.5;
/// Shares of usable trials that differ by this many standard errors depend on the parameter.
constexpr double kSuspectShare = 2.5;

/// A rise that is tiny beside both the range and the size of the losses. On a plateau, the model's
/// own scale is as tiny.
double negligible_rise(const std::vector<ScoredSet>& sets) {
  const auto [best, worst] = std::ranges::minmax(losses_of(sets));
  return 1e-4 * std::min(worst - best, std::abs(best));
}

bool is_edge(const Cube& cube, const LossModel& model, const Point& best, std::size_t index,
             bool upper, double negligible) {
  const Axis& axis = cube.axis(index);
  const double end = axis.snap(upper ? 1 : 0);
  const auto inside_by = [&](double share) {
    Point point = best;
    point[index] = upper ? end - share : end + share;
    return point;
  };
  const double depth = upper ? end - best[index] : best[index] - end;
  if (is_absent(depth) || depth < -1e-9 || depth > kEdgeZone) return false;
  // On a coarse axis, a better value just inside the end shows that the range is wide enough.
  constexpr std::int64_t kCoarse = 32;
  if (axis.levels() > 0 && axis.levels() <= kCoarse && depth > 1e-9) return false;

  // The model is asked only about the range itself, since it is always unsure of what lies beyond.
  const double cell = axis.levels() > 0 ? 1 / static_cast<double>(axis.levels()) : 0;
  const auto rise_over = [&](double share) {
    return model.rise(inside_by(0), inside_by(std::max(share, cell)));
  };
  const Belief rise = rise_over(kWellInside);
  const bool turns_up = depth > kSamePlace && model.rise(best, inside_by(0)).mean > 0;
  return !turns_up && rise_over(kEdgeZone).mean > 0 &&
         rise.mean >
             std::max({kSureOfRise * rise.deviation, kLeastRise, negligible / model.spread()});
}

/// A model without two things that can hide a slope; nothing if the sets have neither.
/// - A search that has converged piles its sets on the best one. A model of them all takes their
///   tiny differences for the scale of the losses, and sees a spike in place of a slope.
/// - After a range was widened, the sets at its new end are all of the new revision, and a model
///   that tells revisions apart may credit their gain to that.
std::optional<LossModel> fit_plainer_model(const Cube& cube, std::vector<ScoredSet> sets,
                                           const Point& best) {
  const auto is_piled = [&](const ScoredSet& set) {
    const auto is_equal = [&](std::size_t axis) {
      return set.point[axis] == best[axis] || (is_absent(set.point[axis]) && is_absent(best[axis]));
    };
    const auto is_close = [&](std::size_t axis) {
      return is_equal(axis) ||
             (cube.axis(axis).ordered() && std::abs(set.point[axis] - best[axis]) < kSamePlace);
    };
    return std::ranges::all_of(cube.varying(), is_close) &&
           !std::ranges::all_of(cube.varying(), is_equal);
  };
  const bool has_pile = 4 * std::ranges::count_if(sets, is_piled) >= std::ssize(sets);
  if (!has_pile && std::ranges::none_of(sets, &ScoredSet::earlier_revision)) return std::nullopt;
  if (has_pile) std::erase_if(sets, is_piled);
  for (ScoredSet& set : sets) set.earlier_revision = false;
  return LossModel::fit(cube, sets, std::nullopt);
}

struct Tried {
  Point point;
  bool usable = false;
};

/// Whether results cover the axis, with about the same share of usable ones everywhere. The model
/// sees only usable results, so it would miss a parameter that fails trials or gets them pruned.
bool is_evenly_usable(const Axis& axis, std::size_t index, const std::vector<Tried>& tried) {
  const std::int64_t levels = axis.levels();
  const bool by_level = levels > 0 && (levels <= 3 || !axis.ordered());
  if (by_level && levels > std::ssize(tried)) return false;
  struct Part {
    double all = 0;
    double usable = 0;
  };
  std::vector<Part> parts(by_level ? static_cast<std::size_t>(levels) : 3);
  Part whole;
  for (const Tried& one : tried) {
    const double position = one.point[index];
    if (is_absent(position)) continue;
    const auto place = by_level ? static_cast<std::size_t>(axis.level_at(position))
                                : static_cast<std::size_t>(std::clamp(3 * position, 0.0, 2.0));
    for (Part* part : {&parts[place], &whole}) {
      part->all += 1;
      part->usable += one.usable ? 1 : 0;
    }
  }
  return std::ranges::all_of(parts, [&](const Part& part) {
    const double share = whole.usable / whole.all;
    const double error = std::sqrt(share * (1 - share) * part.all * (1 - (part.all / whole.all)));
    return part.usable >= kResultsPerPart &&
           std::abs(part.usable - (share * part.all)) <= kSuspectShare * error;
  });
}

/// Whether the parameter may decide which others a trial has. The model could then credit its
/// effect to those.
bool may_be_a_switch(const Cube& cube, std::size_t index, const std::vector<Tried>& tried) {
  for (std::size_t other = 0; other < cube.size(); ++other) {
    if (std::ranges::count(cube.conditions(other), index, &Cube::AxisCondition::parent) > 0) {
      return true;
    }
  }
  return cube.axis(index).levels() > 0 && std::ranges::any_of(tried, [&](const Tried& one) {
           return one.usable && std::ranges::any_of(cube.asked(), [&](std::size_t asked) {
                    return asked != index && is_absent(one.point[asked]);
                  });
         });
}

}  // namespace

std::vector<Edge> find_edges(const Cube& cube, const std::vector<ScoredSet>& sets,
                             const LossModel& model, const Point& best) {
  const std::optional<LossModel> plainer = fit_plainer_model(cube, sets, best);
  const double negligible = negligible_rise(sets);
  std::vector<Edge> edges;
  for (const std::size_t index : cube.varying()) {
    for (const bool upper : {false, true}) {
      const auto shows_edge = [&](const LossModel& one) {
        return is_edge(cube, one, best, index, upper, negligible);
      };
      if (!cube.axis(index).ordered()) continue;
      if (!shows_edge(model) && !(plainer && shows_edge(*plainer))) continue;
      if (auto wider = widened(cube.space()[index].domain, upper)) {
        edges.push_back({cube.name(index), upper, *std::move(wider)});
      }
    }
  }
  return edges;
}

std::vector<std::string> find_idle_parameters(const Cube& cube, const LossModel& model,
                                              const std::vector<Observation>& history) {
  std::vector<Tried> tried;
  for (const Observation& seen : history) {
    const bool ended = seen.outcome != Outcome::pending && seen.outcome != Outcome::abandoned;
    if (ended && seen.number >= 0 && !seen.confirms && !seen.earlier_revision) {
      tried.push_back({cube.encode(seen.params), is_usable(seen)});
    }
  }
  const auto results = static_cast<std::size_t>(std::ranges::count(tried, true, &Tried::usable));
  if (results < std::max(kResultsForIdle, kResultsPerAxis * cube.varying().size())) return {};

  std::vector<std::string> idle;
  for (const std::size_t index : cube.varying()) {
    if (may_be_a_switch(cube, index, tried) || !is_evenly_usable(cube.axis(index), index, tried)) {
      continue;
    }
    const LossModel::IdleEvidence evidence = model.evidence_for_idle(index);
    if (evidence.against_small_effect > kEvidenceAgainstSmallEffect &&
        evidence.against_fitted_effect > kEvidenceAgainstFittedEffect) {
      idle.push_back(cube.name(index));
    }
  }
  return idle;
}

}  // namespace tunemq::search
