/// The policies behind make_policy, one file each.
#pragma once

#include "search/stopping/brackets.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::search {

/// The steps at which a method that only stops trials judges them, and the budget that they get.
struct StoppingSteps {
  Step min_step;
  std::optional<Step> last;    ///< No trial is judged at or past this step.
  std::optional<Step> budget;  ///< Set only if the user gave `max_step`.
};

/// Steps are compared with this much slack, so that 0.1 * 3 reaches the rung at 0.3.
[[nodiscard]] constexpr bool reaches(Step step, Step target) {
  return step.value >= target.value * (1 - 1e-9);
}

/// The median rule stops no trial at a step until this many have reached it.
inline constexpr std::size_t kMinTrialsForMedian = 5;

std::unique_ptr<Policy> make_automatic(StoppingSteps steps, std::int64_t repeats);
std::unique_ptr<Policy> make_asha(StoppingSteps steps, const EarlyStopping& rules);
std::unique_ptr<Policy> make_median(StoppingSteps steps);
std::unique_ptr<Policy> make_hyperband(const Spec& spec, const StepPlan& plan);
std::unique_ptr<Policy> make_pbt(const Spec& spec, const StepPlan& plan);

}  // namespace tunemq::search
