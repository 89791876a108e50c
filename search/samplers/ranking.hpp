/// Puts results in order, though they differ in kind, in progress and in several objectives.
#pragma once

#include <cstddef>
#include <vector>

#include "search/samplers/history.hpp"

namespace tunemq::search {

struct Standing {
  double step = 0;   ///< Of a rung; infinite for the end of a trial.
  double place = 0;  ///< In (0, 1), where lower is better; 1 for a failure.
};

/// For each result, where it stood by the first objective at each rung and at its end; never empty.
/// Losses are compared only at the same step. All are ranked at the first rung; those that reached
/// the next then trade their places according to their losses there, and so on up to the final
/// losses. So a lucky early survivor does not outrank better trials that were stopped.
[[nodiscard]] std::vector<std::vector<Standing>> standings_by_step(const EvidenceList& results);
/// The last place of each.
[[nodiscard]] std::vector<double> standings(const EvidenceList& results);

/// The best `count` results, best first: the feasible, then the others by their violation, then
/// failures. With several objectives the feasible go front by front, and within a front those
/// far from their neighbours come first.
[[nodiscard]] EvidenceList best_of(const EvidenceList& results, std::size_t objectives,
                                   std::size_t count);

}  // namespace tunemq::search
