#include "broker/core/requests/submission.hpp"

#include <fmt/format.h>

#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

Result<> check_runnable(const Spec& spec) {
  if (auto plan = search::plan_search(spec); !plan) return plan.failure();
  const auto& rules = spec.early_stopping;
  if (!spec.runs_on_agents() && rules &&
      (rules->method == StoppingMethod::hyperband || rules->method == StoppingMethod::pbt)) {
    return invalid(fmt::format(
        "early_stopping: {} pauses and resumes trials, which needs a command; use asha or median",
        name_of(rules->method)));
  }
  if (spec.search.method != SearchMethod::external) return {};
  for (const Params& params : spec.initial) {
    if (auto whole = check_params(spec.params, params, false); !whole) {
      return invalid("initial: no searcher completes a set under search: external, and " +
                     whole.failure().message);
    }
  }
  return {};
}

void update_if_changed(State& state, LoadedExperiment& experiment, event::Submission next) {
  const event::Submission& now = experiment.submission;
  const auto hash = [](const std::optional<BlobRef>& blob) { return blob ? blob->sha256 : ""; };
  if (next.spec == now.spec && next.programs == now.programs &&
      hash(next.snapshot) == hash(now.snapshot) && hash(next.payload) == hash(now.payload)) {
    return;
  }
  record(state, experiment, event::ExperimentUpdated{std::move(next)});
  experiment.sampling = {};
}

}  // namespace tunemq::broker
