/// Ask and tell: a client takes a trial, evaluates it itself, and reports the result.
#include <fmt/format.h>

#include <algorithm>

#include "broker/core/experiments/attempts.hpp"
#include "broker/core/experiments/lifecycle.hpp"
#include "broker/core/lookup.hpp"
#include "broker/core/queries/status.hpp"
#include "broker/core/requests/commands.hpp"

namespace tunemq::broker {
namespace {

Failure not_a_study(const Experiment& experiment) {
  return {FailureCode::conflict,
          fmt::format("agents run the trials of '{}'; ask and tell need a spec with no command",
                      experiment.name)};
}

}  // namespace

std::optional<Result<request::Ask::Reply>> try_ask(State& state, const request::Ask& ask) {
  const auto found = find_experiment(state, ask.experiment);
  if (!found) return found.failure();
  LoadedExperiment& experiment = **found;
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
  LoadedExperiment& experiment = **found;
  if (experiment.spec->runs_on_agents()) return not_a_study(experiment);
  const auto named = find_trial(experiment, tell.trial);
  if (!named) return named.failure();
  const Trial& trial = **named;

  // The first outcome stands. This also answers a repeat of the request that gave it.
  if (is_finished(trial.state)) return request::Tell::Reply{Verdict::stop};
  if (trial.attempts.empty()) {
    return Failure{FailureCode::conflict,
                   fmt::format("trial {} has not been asked for", tell.trial)};
  }
  if (trial.tell_keys.contains(tell.key)) {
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
  end_attempt(state, experiment, trial.number,
              {tell.error ? Ending::failed : Ending::exited, tell.error});
  return request::Tell::Reply{Verdict::stop};
}

}  // namespace tunemq::broker
