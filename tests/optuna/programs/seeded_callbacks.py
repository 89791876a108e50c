"""Callbacks that keep state, stop the study, and count its trials."""

import optuna
from optuna.study import MaxTrialsCallback


class StopWhenStale:
    def __init__(self, patience):
        self.patience, self.stale = patience, 0

    def __call__(self, study, trial):
        self.stale = 0 if study.best_trial.number == trial.number else self.stale + 1
        print(trial.number, trial.value, self.stale)
        if self.stale == self.patience:
            study.stop()


def objective(trial):
    return trial.suggest_float("x", 0, 1, step=0.05)


study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=4))
study.optimize(objective, n_trials=50, callbacks=[StopWhenStale(2)], gc_after_trial=True)
study.optimize(objective, callbacks=[MaxTrialsCallback(len(study.trials) + 2)])
print([trial.value for trial in study.trials])
