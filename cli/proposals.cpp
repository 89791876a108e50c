#include "cli/proposals.hpp"

#include <algorithm>

#include "search/space/trial_seed.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::cli {

std::vector<Proposal> first_proposals(Spec spec, const search::SearchPlan& plan,
                                      std::int64_t count) {
  if (plan.method == SearchMethod::external) return {};
  spec.seed = spec.seed.value_or(0);
  const auto sampler = search::make_sampler(spec);
  const auto policy = search::make_policy(spec);
  std::vector<Proposal> proposals;
  for (std::int64_t number = 0; number < std::min(count, plan.sets.value_or(count)); ++number) {
    const bool given = number < std::ssize(spec.initial);
    const auto params = sampler->propose(number, given ? spec.initial[number] : Params{});
    if (!params) break;
    sampler->observe({.number = number, .params = *params});
    const TrialNumber trial = number * spec.repeats;
    policy->on_created(trial, policy->next_bracket().value_or(search::kFullRun), *params);
    proposals.push_back(
        {trial, *params, search::trial_seed(*spec.seed, trial), policy->budget(trial)});
  }
  return proposals;
}

}  // namespace tunemq::cli
