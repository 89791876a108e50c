"""A space with branches and a loop, over models of scikit-learn."""

import optuna
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

features, labels = load_iris(return_X_y=True)


def objective(trial):
    if trial.suggest_categorical("model", ["ridge", "tree"]) == "ridge":
        model = RidgeClassifier(trial.suggest_float("alpha", 1e-3, 1e3, log=True))
    else:
        model = DecisionTreeClassifier(max_depth=trial.suggest_int("depth", 1, 4), random_state=0)
    count = trial.suggest_int("columns", 1, 3)
    columns = [trial.suggest_int(f"column_{index}", 0, 3) for index in range(count)]
    return cross_val_score(model, features[:, columns], labels, cv=2).mean()


sampler = optuna.samplers.TPESampler(seed=1, n_startup_trials=3)
study = optuna.create_study(direction="maximize", sampler=sampler)
study.optimize(objective, n_trials=6)
for trial in study.trials:
    print(trial.params, trial.value)
