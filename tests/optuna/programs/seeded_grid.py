"""A grid that ends its own study, with the old names of `suggest_*`, and trials that fail."""

import optuna


def objective(trial):
    rate = trial.suggest_loguniform("rate", 0.01, 1)
    share = trial.suggest_discrete_uniform("share", 0, 1, 0.5)
    offset = trial.suggest_uniform("offset", 2, 2)
    return float("nan") if share == 1 and rate == 1 else rate / share + offset


grid = {"rate": [0.01, 1], "share": [0, 0.5, 1], "offset": [2]}
study = optuna.create_study(sampler=optuna.samplers.GridSampler(grid, seed=6))
study.optimize(objective, catch=(ZeroDivisionError,))
for trial in study.trials:
    print(trial.state.name, trial.params, trial.value)
try:
    optuna.create_study().optimize(lambda trial: {}["missing"], n_trials=3)
except KeyError as error:
    print(repr(error))
