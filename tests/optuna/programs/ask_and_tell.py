"""Batches of trials that the program evaluates itself, and then Optuna's loop."""

import numpy as np
import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

study = optuna.create_study()
for _ in range(3):
    batch = [study.ask({"x": FloatDistribution(-1, 1)}) for _ in range(3)]
    points = np.array([[trial.params["x"], trial.suggest_float("y", 0, 2)] for trial in batch])
    print(np.all((points >= [-1, 0]) & (points <= [1, 2])))
    for trial, value in zip(batch[::-1], np.hypot(*points.T)[::-1], strict=True):
        study.tell(trial.number, value)
study.tell(study.ask(), state=TrialState.PRUNED)
unanswered = study.ask()
study.optimize(lambda trial: trial.suggest_float("x", -1, 1), n_trials=2)
study.tell(unanswered, state=TrialState.FAIL)
print([trial.state.name for trial in study.trials])
