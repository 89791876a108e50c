"""The default sampler, the best trial, and a second call that goes on."""

import optuna


def objective(trial):
    return (trial.suggest_float("x", -4, 4) - 1) ** 2


study = optuna.create_study()
for _ in range(2):
    study.optimize(objective, n_trials=3)
    print([trial.number for trial in study.trials])
print(study.best_value == (study.best_params["x"] - 1) ** 2 == min(t.value for t in study.trials))
print(objective(study.best_trial) == objective(optuna.trial.FixedTrial(study.best_params)))
