#include "broker/core/requests/submission.hpp"

#include <fmt/format.h>

#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

Result<SearchPlan> plan_experiment(const Spec& spec, std::optional<SearchMethod> chosen) {
  auto plan = search::plan_search(spec, chosen);
  if (!plan) return plan;
  const auto& rules = spec.early_stopping;
  if (!spec.runs_on_agents() && rules &&
      (rules->method == StoppingMethod::hyperband || rules->method == StoppingMethod::pbt)) {
    return invalid(fmt::format(
        "early_stopping: {} pauses and resumes trials, which needs a command; use asha or median",
        name_of(rules->method)));
  }
  if (spec.search.method != SearchMethod::external) return plan;
  for (const Params& params : spec.initial) {
    if (auto whole = check_params(spec.params, params, false); !whole) {
      return invalid("initial: no searcher completes a set under search: external, and " +
                     whole.failure().message);
    }
  }
  return plan;
}

void update_if_changed(State& state, LoadedExperiment& experiment, event::Submission next) {
  const event::Submission& now = experiment.submission;
  const auto hash = [](const std::optional<BlobRef>& blob) { return blob ? blob->sha256 : ""; };
  // The stored spec is written anew, since an earlier release wrote fewer keys.
  if (next.spec == write_spec(*experiment.spec) && next.programs == now.programs &&
      hash(next.snapshot) == hash(now.snapshot) && hash(next.payload) == hash(now.payload)) {
    return;
  }
  record(state, experiment, event::ExperimentUpdated{std::move(next)});
  experiment.sampling = {};
}

}  // namespace tunemq::broker
