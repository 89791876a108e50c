/// Steering an experiment that exists, and evaluating its trials from a client.
#include <algorithm>

#include "broker/core/experiments/commands.hpp"
#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/experiments/trials.hpp"
#include "broker/core/queries/status.hpp"
#include "schemas/base/text.hpp"
#include "schemas/spec/spec_codec.hpp"

namespace tunemq::broker {
namespace {

Failure has_ended(const Experiment& experiment) {
  return {FailureCode::conflict, "'" + experiment.name + "' has ended: " + *experiment.reason};
}

Failure not_a_study(const Experiment& experiment) {
  return {FailureCode::conflict, "agents run the trials of '" + experiment.name +
                                     "'; ask and tell need a spec with no command"};
}

Result<request::Done> remove(State& state, const std::string& name) {
  // One that is set aside can be deleted too, and is not loaded.
  const auto id = identify(state, name);
  if (!id) return id.failure();
  const auto loaded = state.loaded.find(*id);
  if (loaded != state.loaded.end() && !is_finished(loaded->second.state)) {
    finish_experiment(state, loaded->second, {ExperimentState::cancelled, "it was deleted"});
  }
  discard(state, *id);
  return request::Done{};
}

}  // namespace

Result<const Trial*> find_trial(const Experiment& experiment, TrialNumber number) {
  if (experiment.has_trial(number)) return &experiment.trial(number);
  return Failure{FailureCode::not_found,
                 "'" + experiment.name + "' has no trial " + std::to_string(number) + "; it has " +
                     counted(std::ssize(experiment.trials), "trial") + ", numbered from 0"};
}

Result<request::Done> execute(State& state, const request::Control& control) {
  if (control.action == request::Action::remove) return remove(state, control.experiment);
  const auto found = find_experiment(state, control.experiment);
  if (!found) return found.failure();
  Loaded& experiment = **found;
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
  Loaded& experiment = **found;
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
                   "'" + experiment.name + "' " +
                       (experiment.closed ? "is closed"
                                          : "has room for " + counted(*left, "more parameter set") +
                                                "; raise its trials to add more")};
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
    agent.draining = agent.stale = found = true;
  }
  if (found) return request::Done{};
  return Failure{FailureCode::not_found,
                 "no agent '" + drain.agent + "' is connected; tunemq agents lists them"};
}

std::optional<Result<request::Ask::Reply>> try_ask(State& state, const request::Ask& ask) {
  const auto found = find_experiment(state, ask.experiment);
  if (!found) return found.failure();
  Loaded& experiment = **found;
  if (experiment.spec->runs_on_agents()) return not_a_study(experiment);
  if (ask.key.empty()) return invalid("ask needs a key");

  if (const auto given = experiment.keys.find(ask.key); given != experiment.keys.end()) {
    const auto trial = find_trial(experiment, given->second);
    if (!trial) return trial.failure();
    return request::Ask::Reply{live_record(state, experiment, **trial)};
  }
  if (is_finished(experiment.state) || (experiment.waiting.empty() && sets_left(experiment) == 0)) {
    std::erase(experiment.asks, ask.key);
    return request::Ask::Reply{};
  }
  if (std::ranges::count(experiment.asks, ask.key) == 0) experiment.asks.push_back(ask.key);
  return std::nullopt;
}

Result<request::Tell::Reply> execute(State& state, const request::Tell& tell) {
  const auto found = find_experiment(state, tell.experiment);
  if (!found) return found.failure();
  Loaded& experiment = **found;
  if (experiment.spec->runs_on_agents()) return not_a_study(experiment);
  const auto named = find_trial(experiment, tell.trial);
  if (!named) return named.failure();
  const Trial& trial = **named;

  // The first outcome stands. This also answers a repeat of the request that gave it.
  if (is_finished(trial.state)) return request::Tell::Reply{Verdict::stop};
  if (trial.attempts.empty()) {
    return Failure{FailureCode::conflict,
                   "trial " + std::to_string(tell.trial) + " has not been asked for"};
  }
  if (!tell.key.empty() && trial.tell_key == tell.key) {
    return request::Tell::Reply{trial.live ? Verdict::proceed : Verdict::stop};
  }
  if (!trial.live) record(state, experiment, event::AttemptPlaced{trial.number});

  // Even with no metrics there is a report, since that is what keeps the key.
  const Step last = trial.step().value_or(Step{});
  const bool sums_up = tell.done && !trial.reports.empty();
  const Step step = tell.step.value_or(sums_up ? last : Step{last.value + 1});
  on_report(state, experiment, trial.number,
            {{step, tell.metrics}, tell.step.has_value(), tell.done && !tell.error}, tell.key);
  const LiveAttempt& live = *trial.live;
  const bool at_budget = live.budget && trial.step() >= live.budget;
  if (!tell.done && !tell.error && !at_budget && live.verdict == Verdict::proceed) {
    return request::Tell::Reply{};
  }
  conclude(state, experiment, trial.number,
           {tell.error ? Ending::failed : Ending::exited, tell.error});
  return request::Tell::Reply{Verdict::stop};
}

}  // namespace tunemq::broker
