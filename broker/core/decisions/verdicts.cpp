#include "broker/core/decisions/verdicts.hpp"

#include <cmath>

namespace tunemq::broker {
namespace {

bool is_stopped(const Trial& run) {
  return run.state == TrialState::pruned || (run.live && run.live->verdict == Verdict::stop);
}

}  // namespace

Verdict verdict_on(const Experiment& experiment, const Trial& trial) {
  const Verdict own = experiment.policy->judge(trial.number);
  const auto has_diverged = [&](const Trial& run) { return !std::isfinite(experiment.loss(run)); };
  const std::optional<EarlyStopping>& rules = experiment.spec->early_stopping;
  if (!rules || !search::only_stops_trials(rules->method) || has_diverged(trial)) return own;

  Verdict shared = own;
  bool any_stopped = false;
  for (const Trial& run : experiment.runs_of(trial.set)) {
    if (run.number == trial.number || has_diverged(run)) continue;
    if (run.state == TrialState::completed) return Verdict::proceed;
    any_stopped = any_stopped || is_stopped(run);
    if (run.live && run.step() >= trial.step()) shared = Verdict::proceed;
  }
  return any_stopped ? Verdict::stop : shared;
}

}  // namespace tunemq::broker
