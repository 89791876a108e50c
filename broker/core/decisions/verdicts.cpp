#include "broker/core/decisions/verdicts.hpp"

#include <cmath>

namespace tunemq::broker {
namespace {

bool is_stopped(const Trial& run) {
  return run.state == TrialState::pruned || (run.live && run.live->verdict == Verdict::stop);
}

search::StopReason reason_to_stop(const Experiment& experiment, const Trial& trial) {
  const search::StopReason own = experiment.policy->reason_to_stop(trial.number);
  const auto has_diverged = [&](const Trial& run) { return !std::isfinite(experiment.loss(run)); };
  const std::optional<EarlyStopping>& rules = experiment.spec->early_stopping;
  if (!rules || !search::only_stops_trials(rules->method) || has_diverged(trial)) return own;

  bool any_went_on = false;
  bool any_stopped = false;
  for (const Trial& run : experiment.runs_of(trial.set)) {
    if (run.number == trial.number || has_diverged(run)) continue;
    if (run.state == TrialState::completed) return {};
    any_stopped = any_stopped || is_stopped(run);
    any_went_on = any_went_on || (run.live && run.step() >= trial.step());
  }
  if (any_stopped) return "another run of its parameter set was stopped";
  return any_went_on ? std::nullopt : own;
}

}  // namespace

event::TrialJudged judge(const Experiment& experiment, const Trial& trial) {
  const search::StopReason reason = reason_to_stop(experiment, trial);
  if (!reason) return {trial.number, Verdict::proceed};
  return {trial.number, Verdict::stop, std::string(*reason)};
}

}  // namespace tunemq::broker
