/// Samplers propose parameter sets. They are pure: no clock, file, thread or global.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schemas/base/result.hpp"
#include "schemas/spec/search_plan.hpp"
#include "schemas/spec/spec.hpp"

namespace tunemq::search {

enum class Outcome : std::uint8_t {
  pending,    ///< Waiting or running.
  completed,  ///< `losses` is its result.
  partial,    ///< Pruned or paused at `step`, where it had `losses`.
  failed,     ///< Counts as worse than any result.
  abandoned,  ///< Cancelled: it says nothing, but is not proposed again.
};

/// What is known of one parameter set; with `repeats`, the mean of its runs.
struct Observation {
  /// Its place among the experiment's parameter sets, from 0. Results taken over from an earlier
  /// experiment have negative numbers, and their parameters may lie outside the space.
  std::int64_t number = 0;
  Params params;
  Outcome outcome = Outcome::pending;
  std::vector<double> losses;  ///< One for each objective; lower is better.
  double violation = 0;        ///< How far it misses the constraints; 0 if it meets them.
  double step = 0;             ///< Of its last report.
  /// With early stopping: (step, first loss) at each rung that it has reached.
  std::vector<std::pair<double, double>> rungs;
};

/// A proposal depends on nothing but the spec, the number asked for and the latest observation of
/// each set. So a sampler rebuilt after a restart proposes the same, and has no state to store.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Adds an observation, or replaces the one with its number.
  virtual void observe(const Observation& observation) = 0;

  /// Parameters for set `number`, with those in `fixed` taken as given. Nothing when a finite
  /// space is used up. The caller observes the proposal as pending before it asks for another.
  [[nodiscard]] virtual std::optional<Params> propose(std::int64_t number, const Params& fixed) = 0;
};

using tunemq::SearchPlan;

/// Resolves the spec. Fails, saying why, where the method cannot serve the space or the objectives.
/// `chosen` is the method of an experiment that exists, which `auto` then keeps.
Result<SearchPlan> plan_search(const Spec& spec, std::optional<SearchMethod> chosen = {});

/// The plan for a method that is known to serve the spec. It checks nothing.
[[nodiscard]] SearchPlan plan_with_method(const Spec& spec, SearchMethod method);

/// `spec` has a seed, and the plan's method is not `external`.
[[nodiscard]] std::unique_ptr<Sampler> make_sampler(const Spec& spec, const SearchPlan& plan);

/// The same for a spec that is not stored, and that passes plan_search.
[[nodiscard]] std::unique_ptr<Sampler> make_sampler(const Spec& spec);

}  // namespace tunemq::search
