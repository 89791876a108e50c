/// Says what a search has found: the set to use, how sure that is, and what to try next.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "search/samplers/sampler.hpp"

namespace tunemq::search {

/// A set's true first loss, as far as the results show it.
struct Estimate {
  std::int64_t set = 0;
  double loss = 0;
  double error = 0;  ///< The standard error; 0 where there is no sign of noise.
};

/// A range at whose end the best results lie.
struct Edge {
  std::string parameter;
  bool upper = false;
  Domain wider;  ///< The range to try next.
};

struct Advice {
  std::optional<Estimate> recommended;  ///< Absent until a feasible set has completed.
  /// The few sets that may be the best, the likeliest first. `confirm` runs these again.
  std::vector<std::int64_t> leaders;
  bool leaders_tie = false;  ///< Noise hides which of the first two is better.
  /// It passes over the best trial, for noise that was only inferred. The losses may be exact.
  bool presumes_noise = false;
  std::vector<Edge> edges;
  std::vector<std::string> idle_parameters;  ///< Those that clearly have no effect.
  std::optional<bool> more_trials_pay;       ///< Absent while too few results can tell.
  std::map<std::string, double> importances;
};

/// `history` is in the order of its numbers, and may be a sample of a long one that includes its
/// best sets. `sets` is how many there are in all. The time is bounded, whatever the history.
[[nodiscard]] Advice advise(const Spec& spec, const std::vector<Observation>& history,
                            std::int64_t sets);

}  // namespace tunemq::search
