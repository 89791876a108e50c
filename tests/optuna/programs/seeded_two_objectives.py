"""A can with little metal and much room, which must fit a shelf."""

import math

import optuna


def objective(trial):
    radius, height = trial.suggest_float("radius", 1, 5), trial.suggest_float("height", 1, 10)
    trial.set_user_attr("excess", (height - 7, radius - 4))
    return 2 * math.pi * radius * (radius + height), math.pi * radius**2 * height


sampler = optuna.samplers.NSGAIISampler(
    population_size=3, seed=3, constraints_func=lambda trial: trial.user_attrs["excess"]
)
study = optuna.create_study(directions=["minimize", "maximize"], sampler=sampler)
study.set_metric_names(["metal", "room"])
study.optimize(objective, n_trials=8)
for trial in study.best_trials:
    print(trial.number, trial.values, trial.user_attrs)
