#include "search/analysis/scored_sets.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

#include "search/analysis/statistics.hpp"

namespace tunemq::search {
namespace {

/// Runs that differ by less than this share of their size differ only by rounding.
constexpr double kRoundingError = 1e-12;

/// Empty unless it completed and meets the constraints.
std::vector<double> usable_runs(const Observation& seen) {
  if (!is_usable(seen)) return {};
  std::vector<double> runs = seen.runs;
  std::erase_if(runs, [](double run) { return !std::isfinite(run); });
  return runs.size() > 1 ? runs : std::vector{seen.losses.front()};
}

void append_runs(std::vector<double>& runs, const std::vector<double>& more) {
  runs.insert(runs.end(), more.begin(), more.end());
}

std::vector<double> all_runs(const ScoredSet& set) {
  std::vector<double> runs = set.search_runs;
  append_runs(runs, set.confirming_runs);
  return runs;
}

bool has_declared_parameters(const Space& space, const Params& params) {
  return std::ranges::all_of(space, [&](const Parameter& parameter) {
    return parameter.asked || parameter.was || params.contains(parameter.name) ||
           !parameter.is_active(params);
  });
}

class SetCollector {
 public:
  explicit SetCollector(const Cube& cube) : cube_(cube) {}

  void add_searched(const Observation& seen) {
    const std::vector<double> runs = usable_runs(seen);
    if (runs.empty()) return;
    Point point = cube_.encode(seen.params);
    std::size_t place = entries_.size();
    // Runs of earlier revisions may be of different code, so they are no repeats of each other.
    if (!seen.earlier_revision) {
      const std::size_t twin = by_point_.try_emplace(fingerprint(point), place).first->second;
      if (twin != place && *entries_[twin].params == seen.params) place = twin;
    }
    if (place == entries_.size()) {
      entries_.push_back(
          {.set = {.number = seen.number,
                   .point = std::move(point),
                   .earlier_revision = seen.earlier_revision,
                   .can_run_again = has_declared_parameters(cube_.space(), seen.params)},
           .params = &seen.params});
    }
    append_runs(entries_[place].set.search_runs, runs);
    by_number_[seen.number] = place;
  }

  void add_confirming(std::int64_t confirmed, const Observation& seen) {
    const auto place = by_number_.find(confirmed);
    if (place == by_number_.end()) return;
    Entry& entry = entries_[place->second];
    if (seen.outcome != Outcome::completed && seen.outcome != Outcome::failed) return;
    if (entry.set.earlier_revision && !seen.earlier_revision && is_usable(seen)) {
      entry = {.set = {.number = entry.set.number, .point = entry.set.point},
               .params = entry.params};
    }
    entry.bad_runs += is_usable(seen) ? 0 : 1;
    append_runs(entry.set.confirming_runs, usable_runs(seen));
  }

  std::vector<ScoredSet> sets() && {
    const auto is_refuted = [](const Entry& entry) {
      return entry.bad_runs > entry.set.confirming_runs.size();
    };
    if (!std::ranges::all_of(entries_, is_refuted)) std::erase_if(entries_, is_refuted);
    std::vector<ScoredSet> sets;
    sets.reserve(entries_.size());
    for (Entry& entry : entries_) {
      ScoredSet& set = sets.emplace_back(std::move(entry.set));
      // A set is confirmed because its runs in the search were good, and so perhaps lucky. They
      // stop counting once it has as many fresh ones.
      const bool has_fresh_runs = set.confirming_runs.size() >= set.search_runs.size();
      const std::vector<double> runs = has_fresh_runs ? set.confirming_runs : all_runs(set);
      set.loss = mean_of(runs);
      set.runs = static_cast<double>(runs.size());
    }
    return sets;
  }

 private:
  struct Entry {
    ScoredSet set;
    const Params* params = nullptr;
    std::size_t bad_runs = 0;  ///< Confirming runs that failed or missed a constraint.
  };

  const Cube& cube_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, std::size_t> by_point_;
  std::map<std::int64_t, std::size_t> by_number_;
};

}  // namespace

bool is_usable(const Observation& seen) {
  return seen.outcome == Outcome::completed && seen.violation == 0 && !seen.losses.empty() &&
         std::isfinite(seen.losses.front());
}

std::vector<ScoredSet> scored_sets(const Cube& cube, const std::vector<Observation>& history) {
  SetCollector collector(cube);
  for (const Observation& seen : history) {
    if (seen.number >= 0 && !seen.confirms) collector.add_searched(seen);
  }
  for (const Observation& seen : history) {
    if (seen.confirms) collector.add_confirming(*seen.confirms, seen);
  }
  return std::move(collector).sets();
}

std::vector<double> losses_of(std::span<const ScoredSet> sets) {
  std::vector<double> losses(sets.size());
  std::ranges::transform(sets, losses.begin(), &ScoredSet::loss);
  return losses;
}

double typical_loss(std::vector<double> losses) {
  losses.resize(std::min(losses.size(), kFirstResults));
  return median_of(std::move(losses));
}

std::optional<MeasuredNoise> measure_noise(const std::vector<ScoredSet>& sets) {
  // Poor sets are often far noisier than those that matter, so they count only if no other can.
  double least_repeated = std::numeric_limits<double>::infinity();
  for (const ScoredSet& set : sets) {
    if (all_runs(set).size() > 1) least_repeated = std::min(least_repeated, set.loss);
  }
  const double worst_to_count = std::max(median_of(losses_of(sets)), least_repeated);

  MeasuredNoise noise;
  double root_of_squares = 0;
  for (const ScoredSet& set : sets) {
    if (set.loss > worst_to_count && !set.is_confirmed()) continue;
    const std::vector<double> runs = all_runs(set);
    const double mean = mean_of(runs);
    for (const double run : runs) {
      const bool differs = std::abs(run - mean) > kRoundingError * std::abs(mean);
      if (differs) root_of_squares = std::hypot(root_of_squares, run - mean);
    }
    noise.freedom += static_cast<double>(runs.size() - 1);
  }
  if (noise.freedom == 0 || !std::isfinite(root_of_squares)) return std::nullopt;
  noise.deviation = root_of_squares / std::sqrt(noise.freedom);
  return noise;
}

}  // namespace tunemq::search
