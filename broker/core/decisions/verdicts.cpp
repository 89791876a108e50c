#include "broker/core/decisions/verdicts.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tunemq::broker {
namespace {

bool is_stopped(const Trial& run) {
  return run.state == TrialState::pruned || (run.live && run.live->verdict == Verdict::stop);
}

std::optional<std::string> reason_to_stop(const Experiment& experiment, const Trial& trial) {
  std::optional<std::string> own{experiment.policy->reason_to_stop(trial.number)};
  const auto has_diverged = [&](const Trial& run) { return !std::isfinite(experiment.loss(run)); };
  const std::optional<EarlyStopping>& rules = experiment.spec->early_stopping;
  if (!rules || !search::only_stops_trials(rules->method) || has_diverged(trial)) return own;

  bool any_went_on = false;
  const Trial* stopped = nullptr;
  for (const Trial& run : experiment.runs_of(trial.set)) {
    if (run.number == trial.number || has_diverged(run)) continue;
    if (run.state == TrialState::completed) return {};
    if (stopped == nullptr && is_stopped(run)) stopped = &run;
    any_went_on = any_went_on || (run.live && run.step() >= trial.step());
  }
  if (stopped != nullptr) {
    return fmt::format("trial {}, a run of the same set, was stopped", stopped->number);
  }
  return any_went_on ? std::nullopt : own;
}

}  // namespace

event::TrialJudged judge(const Experiment& experiment, const Trial& trial) {
  const std::optional<std::string> reason = reason_to_stop(experiment, trial);
  return {trial.number, reason ? Verdict::stop : Verdict::proceed, reason};
}

}  // namespace tunemq::broker
