/// Ranks results that cannot be compared by one number, because some were pruned early, some failed
/// or missed a constraint, or there are several objectives.
#pragma once

#include <cstddef>
#include <vector>

#include "search/samplers/history.hpp"

namespace tunemq::search {

struct RungRank {
  double step = 0;   ///< The rung's step; infinite for the end of a trial.
  double place = 0;  ///< In (0, 1), where lower is better; 1 for a failure.
};

/// Each result's rank by the first objective, at each rung that it reached and at its end.
///
/// Losses are compared only at the same step. All results are ranked at the first rung. Those that
/// reached the next rung then share out the ranks that they held, in the order of their losses
/// there, and so on up to the final losses. So a trial that survived an early rung by luck does not
/// outrank better trials that were stopped.
[[nodiscard]] std::vector<std::vector<RungRank>> ranks_by_rung(const EncodedTrials& results);
/// Each result's last rank from ranks_by_rung.
[[nodiscard]] std::vector<double> final_ranks(const EncodedTrials& results);

/// The best `count` results, best first: the feasible, then the others by their violation, then
/// failures. With several objectives the feasible go front by front, and within a front those
/// far from their neighbours come first.
[[nodiscard]] EncodedTrials best_of(const EncodedTrials& results, std::size_t objectives,
                                    std::size_t count);

}  // namespace tunemq::search
