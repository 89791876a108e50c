"""Hyperband's pruner on gradient descent, with NumPy's numbers as values and steps."""

import numpy as np
import optuna


def objective(trial):
    rate = trial.suggest_float("rate", 1e-3, 0.5, log=True)
    weights = np.ones(3, dtype=np.float32)
    for step in np.arange(9):
        weights -= rate * 2 * weights
        trial.report(weights @ weights, step)
        if trial.should_prune():
            raise optuna.TrialPruned(f"at step {step}")
    return weights @ weights


study = optuna.create_study(
    study_name="descent",  # It decides which bracket a trial joins.
    sampler=optuna.samplers.TPESampler(seed=2, n_startup_trials=3),
    pruner=optuna.pruners.HyperbandPruner(min_resource=1, max_resource=9),
)
study.optimize(objective, n_trials=8)
assert study.get_trials(states=[optuna.trial.TrialState.PRUNED])
for trial in study.trials:
    print(trial.state.name, trial.value, trial.intermediate_values)
