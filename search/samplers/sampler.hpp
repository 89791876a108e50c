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
  /// The set's number in the experiment, from 0. Results taken over from an earlier experiment have
  /// negative numbers, and their parameters may lie outside the space.
  std::int64_t number = 0;
  Params params;
  Outcome outcome = Outcome::pending;
  std::vector<double> losses;  ///< One for each objective; lower is better.
  double violation = 0;        ///< How far it misses the constraints; 0 if it meets them.
  double step = 0;             ///< The step of its last report.
  /// With early stopping: (step, first loss) at each rung that it has reached.
  std::vector<std::pair<double, double>> rungs;
  std::vector<double> runs;    ///< The first loss of each of its completed runs.
  std::optional<double> cost;  ///< Of one run, if the plan has a `cost` and it is known.
  /// It ran again the parameters of this set, for `confirm`, so no search chose it for its luck.
  std::optional<std::int64_t> confirms;
  bool initial = false;  ///< The user gave it, under `initial`.
  /// It ran before the latest change to the space or the code. So it may lie outside the space, and
  /// a parameter that it lacks may have had any value, in place of being inactive.
  bool earlier_revision = false;
  /// What the sampler proposed for the asked parameters. A trial gets another value where it asks
  /// in a domain that lacks the proposed one, and without this the sampler would propose it again.
  Params proposed;

  /// `params` with the proposed values in place of those that the trial got, and if `with_unasked`
  /// also those for which it did not ask.
  [[nodiscard]] Params as_proposed(bool with_unasked) const;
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

  /// How many more sets `propose` would give before a finite space is used up; nothing if it never
  /// is. A completed set that lacks an asked parameter uses up all values of that parameter.
  [[nodiscard]] virtual std::optional<std::int64_t> sets_left() { return std::nullopt; }
};

using tunemq::SearchPlan;

/// Chooses the method and the limits for a spec. Fails, saying why, if the method cannot handle the
/// space or the objectives. For an existing experiment, pass its method as `chosen`, so that `auto`
/// does not choose another.
Result<SearchPlan> plan_search(const Spec& spec, std::optional<SearchMethod> chosen = {});

/// Like plan_search, for a method that is known to suit the spec. It checks nothing.
[[nodiscard]] SearchPlan plan_with_method(const Spec& spec, SearchMethod method);

/// How many sets the spec allows, however small its space is; nothing if there is no limit.
[[nodiscard]] std::optional<std::int64_t> trial_budget(const Spec& spec, SearchMethod method);

/// `spec` must have a seed, and the plan's method must not be `external`.
[[nodiscard]] std::unique_ptr<Sampler> make_sampler(const Spec& spec, const SearchPlan& plan);

/// Makes the plan too, for a spec that has no stored one. The spec must pass plan_search.
[[nodiscard]] std::unique_ptr<Sampler> make_sampler(const Spec& spec);

}  // namespace tunemq::search
