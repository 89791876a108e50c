/// Gathers a history's completed runs by parameter set, and measures the noise between them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "search/samplers/sampler.hpp"
#include "search/space/cube.hpp"

namespace tunemq::search {

/// Whether it has completed with a finite first loss, and meets the constraints.
[[nodiscard]] bool is_usable(const Observation& seen);

/// A set that has completed and meets the constraints. Runs are given as their first losses.
struct ScoredSet {
  std::int64_t number = 0;
  Point point;
  std::vector<double> search_runs;
  std::vector<double> confirming_runs;
  bool earlier_revision = false;  ///< All of its runs are from an earlier revision.
  bool can_run_again = true;      ///< It has a value for each parameter that is declared today.
  double loss = 0;                ///< The mean of the runs that judge it most fairly.
  double runs = 0;                ///< How many runs that mean is of.

  [[nodiscard]] bool is_confirmed() const { return !confirming_runs.empty(); }
};

/// In the order of their numbers. Sets with equal parameters become one. It leaves out results
/// from other experiments, and a set whose confirming runs mostly failed or missed a constraint,
/// unless no other is left.
[[nodiscard]] std::vector<ScoredSet> scored_sets(const Cube& cube,
                                                 const std::vector<Observation>& history);

[[nodiscard]] std::vector<double> losses_of(std::span<const ScoredSet> sets);

/// A search finds this many results before it has learnt much.
inline constexpr std::size_t kFirstResults = 10;
/// The median of the first kFirstResults losses.
[[nodiscard]] double typical_loss(std::vector<double> losses);

struct MeasuredNoise {
  double deviation = 0;  ///< Of one run; 0 if repeated runs agree.
  double freedom = 0;    ///< The degrees of freedom behind it.
};

/// The noise among good sets, or else of the best that has run twice; nothing if none has.
[[nodiscard]] std::optional<MeasuredNoise> measure_noise(const std::vector<ScoredSet>& sets);

}  // namespace tunemq::search
