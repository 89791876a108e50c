/// Puts results in order, though they differ in kind, in progress and in several objectives.
#pragma once

#include <cstddef>
#include <vector>

#include "search/history.hpp"

namespace tunemq::search {

/// For each result, its standing by the first objective: in (0, 1), lower is better, and 1 for a
/// failure. Losses are compared only at the same step. All are ranked at the first rung; those
/// that reached the next then trade their places according to their losses there, and so on up to
/// the final losses. So a lucky early survivor does not outrank better trials that were stopped.
[[nodiscard]] std::vector<double> standings(const EvidenceList& results);

/// The best `count` results, best first: the feasible, then the others by their violation, then
/// failures. With several objectives the feasible go front by front, and within a front those
/// far from their neighbours come first.
[[nodiscard]] EvidenceList best_of(const EvidenceList& results, std::size_t objectives,
                                   std::size_t count);

}  // namespace tunemq::search
