/// Changes keys of an experiment's spec. It amends the space and the search as well.

#include <fmt/format.h>

#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/rerun.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/requests/submission.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

/// These keys say which experiment it is and what it is given, so only a submit can change them.
Result<> check_updatable(const Spec& before, const Spec& after,
                         const std::vector<SpecChange>& changes) {
  if (after.name != before.name)
    return Failure{FailureCode::conflict, "an experiment's name cannot change"};
  for (const SpecChange& change : changes) {
    if (change.key == "after" || change.key.starts_with("each") || change.key.starts_with("glob")) {
      return Failure{FailureCode::conflict,
                     fmt::format("{}; submit the spec again to change that", change.text)};
    }
  }
  return {};
}

}  // namespace

Result<ExperimentStatus> execute(State& state, const request::Update& update) {
  const auto found = find_experiment(state, update.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  auto spec = change_spec(*experiment.spec, update.changes);
  if (!spec) return spec.failure();
  if (!spec->seed) spec->seed = experiment.spec->seed;
  const std::vector<SpecChange> changes = spec_changes(*experiment.spec, *spec);
  if (auto allowed = check_updatable(*experiment.spec, *spec, changes); !allowed)
    return allowed.failure();
  if (auto allowed = check_amendable(experiment, *spec, changes); !allowed)
    return allowed.failure();
  if (auto updated = update_if_changed(state, experiment, *spec, experiment.submission); !updated)
    return updated.failure();

  const bool ran_out = is_finished(experiment.state) && !experiment.closed &&
                       experiment.state != ExperimentState::cancelled;
  const bool goes_on =
      ran_out || (experiment.state == ExperimentState::running && !experiment.search_end);
  if (goes_on && has_work(experiment, state.now.unix_time)) resume(state, experiment);
  create_initial_sets_if_external(state, experiment);
  advance_experiment(state, experiment);
  return status_of(state, experiment.id);
}

}  // namespace tunemq::broker
