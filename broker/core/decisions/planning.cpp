#include "broker/core/decisions/planning.hpp"

#include <fmt/format.h>

#include "schemas/base/limits.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

Result<> check_stopping(const Spec& spec) {
  const auto& rules = spec.early_stopping;
  if (!rules || search::only_stops_trials(rules->method)) return {};
  if (!spec.runs_on_agents()) {
    return invalid(
        fmt::format("early_stopping: {} pauses and resumes trials, which needs a command; use "
                    "auto, asha or median",
                    name_of(rules->method)));
  }
  if (rules->method == StoppingMethod::pbt && spec.confirm > 0) {
    return invalid(
        "confirm: pbt changes a trial's parameters as it trains, so no set can run again");
  }
  return {};
}

Result<> check_external(const Spec& spec) {
  if (spec.search.method != SearchMethod::external) return {};
  for (const Params& params : spec.initial) {
    if (auto whole = check_params(spec.params, params, false); !whole) {
      return invalid("initial: no searcher completes a set under search: external, and " +
                     whole.failure().message);
    }
  }
  return {};
}

/// Each item is crossed with the grid of the spec's own parameters.
Result<SearchPlan> plan_items(Spec spec, const std::optional<ItemList>& items) {
  if (!items || items->count < 1)
    return invalid("the spec has `each` or `glob`, but no items were sent with it");
  const std::optional<std::int64_t> most = std::exchange(spec.trials, {}).count;
  auto plan = search::plan_search(spec, SearchMethod::grid);
  if (!plan) return plan;
  if (*plan->space_size > limits::kItems / items->count) {
    return invalid(fmt::format(
        "the items make more than {} jobs; split them over several experiments", limits::kItems));
  }
  plan->space_size = items->count * *plan->space_size;
  plan->sets = std::min(*plan->space_size, most.value_or(*plan->space_size));
  return plan;
}

Result<SearchPlan> plan_with(const Spec& spec, const std::optional<ItemList>& items,
                             std::optional<SearchMethod> method) {
  for (const auto check : {check_stopping, check_external}) {
    if (auto passed = check(spec); !passed) return passed.failure();
  }
  return spec.has_items() ? plan_items(spec, items) : search::plan_search(spec, method);
}

}  // namespace

Result<SearchPlan> plan_experiment(const Spec& spec, const std::optional<ItemList>& items) {
  return plan_with(spec, items, std::nullopt);
}

Result<SearchPlan> plan_again(const Experiment& experiment, const Spec& spec,
                              const event::Submission& next, const Space& asked) {
  const Spec whole = with_asked(spec, asked);
  const bool same_method = spec.search.method == experiment.spec->search.method;
  auto plan = plan_with(whole, next.items,
                        same_method ? std::optional(experiment.plan.method) : std::nullopt);
  if (!plan && spec.search.method == SearchMethod::automatic)
    plan = plan_with(whole, next.items, std::nullopt);
  if (!plan) return plan;

  // The default depends on whether the user gave a seed, and the stored spec always has one.
  if (spec.cost == experiment.spec->cost) plan->cost = experiment.plan.cost;
  if (!next.recount && asked.empty()) return plan;
  // Stored sets may lie outside this space, so its size is no limit on their number.
  plan->sets = search::trial_budget(whole, plan->method);
  // Sets that were added to `initial` all run, even if the budget is spent.
  const auto initial =
      next.initial_left ? std::ssize(*next.initial_left) : std::ssize(experiment.initial_left);
  if (plan->sets && next.recount)
    plan->sets = std::max(*plan->sets, experiment.searched_sets() + initial);
  return plan;
}

}  // namespace tunemq::broker
