/// Steers an experiment that exists: pause, resume, cancel, close, delete, and its single trials.

#include <fmt/format.h>

#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/requests/commands.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

Failure has_ended(const Experiment& experiment) {
  return {FailureCode::conflict,
          fmt::format("'{}' has ended: {}", experiment.name, *experiment.reason)};
}

Result<request::Done> remove(State& state, const std::string& name) {
  // One that is set aside can be deleted too, and is not loaded.
  const auto id = find_experiment_id(state, name);
  if (!id) return id.failure();
  const auto loaded = state.loaded.find(*id);
  if (loaded != state.loaded.end() && !is_finished(loaded->second.state)) {
    finish_experiment(state, loaded->second, {ExperimentState::cancelled, "it was deleted"});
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

Result<request::AddTrials::Reply> execute(State& state, const request::AddTrials& add) {
  const auto found = find_experiment(state, add.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
  const auto reply_from = [&](TrialNumber first) {
    request::AddTrials::Reply reply;
    for (std::int64_t set = 0; set < std::ssize(add.params); ++set) {
      reply.trials.push_back(first + (set * experiment.spec->repeats));
    }
    return reply;
  };
  if (const auto repeat = experiment.keys.find(add.key); repeat != experiment.keys.end()) {
    return reply_from(repeat->second);
  }
  if (is_finished(experiment.state)) return has_ended(experiment);
  const std::optional<std::int64_t> left = sets_left(experiment);
  if (left && *left < std::ssize(add.params)) {
    return Failure{FailureCode::conflict,
                   experiment.closed
                       ? fmt::format("'{}' is closed", experiment.name)
                       : fmt::format("'{}' has room for {}; raise its trials to add more",
                                     experiment.name, counted(*left, "more parameter set"))};
  }

  std::vector<Params> sets;
  for (const Params& params : add.params) {
    auto checked = check_params(experiment.spec->params, params, false);
    if (!checked) return checked.failure();
    sets.push_back(*std::move(checked));
  }
  const TrialNumber first = std::ssize(experiment.trials);
  std::optional<std::string> key = add.key;
  for (const Params& params : sets) {
    create_set(state, experiment, params, std::exchange(key, std::nullopt));
  }
  return reply_from(first);
}

Result<request::Done> execute(State& state, const request::Drain& drain) {
  bool found = false;
  for (auto& [id, agent] : state.agents) {
    if (agent.status.inventory.name != drain.agent) continue;
    agent.draining = agent.assignment_changed = found = true;
  }
  if (found) return request::Done{};
  return Failure{FailureCode::not_found,
                 fmt::format("no agent '{}' is connected; tunemq agents lists them", drain.agent)};
}

}  // namespace tunemq::broker
