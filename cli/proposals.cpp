#include "cli/proposals.hpp"

#include <algorithm>

#include "search/space/trial_seed.hpp"
#include "search/stopping/policy.hpp"

namespace tunemq::cli {
namespace {

std::vector<ProposedTrial> sampled_proposals(const Spec& spec, const search::SearchPlan& plan,
                                             std::int64_t count) {
  const auto sampler = search::make_sampler(spec);
  const auto policy = search::make_policy(spec);
  std::vector<ProposedTrial> proposals;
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

std::vector<ProposedTrial> crossed_with_items(const Spec& spec,
                                              const std::vector<ProposedTrial>& grid,
                                              const std::vector<Item>& items, std::int64_t count) {
  std::vector<ProposedTrial> proposals;
  for (const Item& item : items) {
    for (const ProposedTrial& point : grid) {
      if (std::ssize(proposals) == count) return proposals;
      const TrialNumber trial = std::ssize(proposals) * spec.repeats;
      Params params = item.params;
      for (const auto& [name, value] : point.params) params.append(name, value);
      proposals.push_back({trial, std::move(params), search::trial_seed(*spec.seed, trial),
                           point.budget, item.spelled});
    }
  }
  return proposals;
}

}  // namespace

std::vector<ProposedTrial> first_proposals(Spec spec, const search::SearchPlan& plan,
                                           std::int64_t count, const PreparedItems* items) {
  if (plan.method == SearchMethod::external) return {};
  spec.seed = spec.seed.value_or(0);
  std::vector<ProposedTrial> sampled = sampled_proposals(spec, plan, count);
  if (items == nullptr) return sampled;
  return crossed_with_items(spec, sampled, items->first, count);
}

}  // namespace tunemq::cli
