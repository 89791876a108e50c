/// Changes the budgets, resources and other keys of an experiment that leave its results valid.

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/requests/submission.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {

Result<ExperimentStatus> execute(State& state, const request::Update& update) {
  const auto found = find_experiment(state, update.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  const auto spec = change_spec(*experiment.spec, update.changes);
  if (!spec) return spec.failure();
  std::vector<std::string> changes = breaking_changes(*experiment.spec, *spec);
  if (spec->name != experiment.spec->name) changes.emplace_back("name");
  if (spec->seed != experiment.spec->seed && changes.empty()) changes.emplace_back("seed");
  if (!changes.empty()) {
    return Failure{FailureCode::conflict,
                   "only budgets, resources, watchdogs and the like can change, not:\n  " +
                       join(changes, "\n  ")};
  }
  const auto plan = plan_experiment(*spec, experiment.plan.method);
  if (!plan) return plan.failure();

  event::Submission next = experiment.submission;
  next.spec = write_spec(*spec);
  next.plan = *plan;
  update_if_changed(state, experiment, std::move(next));
  const bool ran_out = is_finished(experiment.state) && !experiment.closed &&
                       experiment.state != ExperimentState::cancelled;
  if (ran_out && has_work(experiment, state.now.unix_time)) resume(state, experiment);
  advance_experiment(state, experiment);
  return make_status(state, experiment);
}

}  // namespace tunemq::broker
