"""Values to try first, a result that is known already, and a parameter that is then fixed."""

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution


def objective(trial):
    return trial.suggest_int("size", 1, 99) + len(trial.suggest_categorical("kind", ["a", "bb"]))


study = optuna.create_study()
space = {"size": IntDistribution(1, 99), "kind": CategoricalDistribution(["a", "bb"])}
known = optuna.trial.create_trial(params={"size": 1, "kind": "a"}, distributions=space, value=2)
study.add_trial(known)
study.enqueue_trial({"size": 40, "kind": "bb"}, user_attrs={"why": "the default"})
study.enqueue_trial({"size": 40, "kind": "bb"}, skip_if_exists=True)
study.enqueue_trial({"size": 7})
study.optimize(objective, n_trials=3)
print(study.trials[1].value, study.trials[1].user_attrs, study.trials[2].params["size"])

study.sampler = optuna.samplers.PartialFixedSampler({"size": 5}, study.sampler)
study.optimize(objective, n_trials=2)
print([trial.params["size"] for trial in study.trials[4:]], study.best_params)
