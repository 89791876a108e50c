/// Steers an experiment that exists: pause, resume, cancel, close, delete, and its single trials.

#include <fmt/format.h>

#include <algorithm>

#include "broker/core/decisions/inputs.hpp"
#include "broker/core/decisions/lifecycle.hpp"
#include "broker/core/decisions/rerun.hpp"
#include "broker/core/decisions/trials.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/requests/commands.hpp"
#include "broker/core/results_feed.hpp"

namespace tunemq::broker {
namespace {

Failure has_ended(const Experiment& experiment) {
  return {FailureCode::conflict,
          fmt::format("'{}' has ended: {}", experiment.name, *experiment.reason)};
}

Result<> check_not_needed(const State& state, const ExperimentId& id) {
  const std::optional<std::string> dependent = find_dependent(state, id);
  if (!dependent) return {};
  return Failure{
      FailureCode::conflict,
      fmt::format("'{1}' runs after '{0}' and needs its outputs; cancel or delete '{1}' first",
                  state.catalog.at(id).status.name, *dependent)};
}

Result<request::Done> remove_files(State& state, LoadedExperiment& experiment) {
  if (!is_finished(experiment.state)) {
    return Failure{FailureCode::conflict,
                   fmt::format("'{}' has not ended, so it needs its files", experiment.name)};
  }
  if (auto unneeded = check_not_needed(state, experiment.id); !unneeded) return unneeded.failure();
  record(state, experiment, event::FilesPruned{});
  state.outbox.pruned.insert(experiment.id);
  return request::Done{};
}

Result<request::Done> remove(State& state, const std::string& name) {
  // It is not loaded for this, so one that is set aside can be deleted too.
  const auto id = find_experiment_id(state, name);
  if (!id) return id.failure();
  if (auto unneeded = check_not_needed(state, *id); !unneeded) return unneeded.failure();
  const auto loaded = state.loaded.find(*id);
  if (loaded != state.loaded.end() && !is_finished(loaded->second.state)) {
    // One slice stops all that runs. The trials after it go with the journal.
    const event::ExperimentFinished end{ExperimentState::cancelled, "it was deleted"};
    finish_experiment(state, loaded->second, end);
    if (loaded->second.ending) publish(state, loaded->second, end);
  }
  delete_experiment(state, *id);
  return request::Done{};
}

}  // namespace

Result<request::Done> execute(State& state, const request::Control& control) {
  if (control.action == request::Action::remove) return remove(state, control.experiment);
  const auto found = find_experiment(state, control.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  if (control.action == request::Action::remove_files) return remove_files(state, experiment);
  const bool ended = is_finished(experiment.state);

  if (control.action == request::Action::pause) {
    if (ended) return has_ended(experiment);
    if (experiment.state == ExperimentState::running) {
      record(state, experiment, event::ExperimentPaused{});
    }
  } else if (control.action == request::Action::resume) {
    if (ended && !has_work(experiment, state.now.unix_time)) return has_ended(experiment);
    resume(state, experiment);
  } else if (control.action == request::Action::cancel && !ended) {
    finish_experiment(state, experiment, {ExperimentState::cancelled, "it was cancelled"});
  } else if (control.action == request::Action::close && !ended && !experiment.closed) {
    record(state, experiment, event::ExperimentClosed{});
  }
  return request::Done{};
}

Result<request::Done> execute(State& state, const request::StopTrial& stop) {
  const auto experiment = find_experiment(state, stop.experiment);
  if (!experiment) return experiment.failure();
  const auto trial = find_trial(**experiment, stop.trial);
  if (!trial) return trial.failure();
  if (!is_finished((*trial)->state)) {
    cancel_trial(state, **experiment, stop.trial, "it was cancelled", false);
  }
  return request::Done{};
}

Result<request::Done> execute(State& state, const request::Drain& drain) {
  bool found = false;
  for (auto& [id, agent] : state.agents) {
    if (agent.status.inventory.name != drain.agent) continue;
    if (drain.undo && agent.gone()) continue;
    if (drain.undo && agent.draining &&
        (agent.status.leaving ||
         std::ranges::count(agent.status.inventory.features, "undrain") == 0)) {
      return Failure{
          FailureCode::conflict,
          fmt::format("agent {} is leaving, or is too old to go back to work; start it again",
                      drain.agent)};
    }
    if (std::exchange(agent.draining, !drain.undo) == drain.undo) ++state.changes;
    agent.assignment_changed = found = true;
  }
  if (found) return request::Done{};
  return Failure{FailureCode::not_found,
                 fmt::format("no agent '{}' is connected; tunemq agents lists them", drain.agent)};
}

}  // namespace tunemq::broker
