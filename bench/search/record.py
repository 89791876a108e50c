"""Records the tables in recorded/: scikit-learn models on its own data sets, with their run times.

Usage: python -m bench.search.record FOLDER
"""

import itertools
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sklearn import datasets, metrics, model_selection, preprocessing
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from .tables import Table, write_tables
from .tasks import Params

# Trains on to each amount in turn, and after each yields a function that gives the validation loss.
Stages = Iterator[Callable[[], float]]


@cache
def data(name: str) -> list[Any]:
    inputs, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    inputs = inputs / 16 if name == "digits" else preprocessing.scale(inputs)
    size = min(len(inputs) // 2, 400)
    return list(
        model_selection.train_test_split(
            inputs, targets, train_size=size, test_size=size, random_state=0
        )
    )


def svm(params: Params, amounts: list[int]) -> Stages:
    train, test, labels, truth = data("digits")
    machine = SVC(C=params["c"], gamma=params["gamma"], kernel=params["kernel"], max_iter=2000)
    model = make_pipeline(PCA(params["components"], random_state=0), machine)
    for rows in amounts:
        model.fit(train[:rows], labels[:rows])
        yield lambda: 1 - model.score(test, truth)


def boosting(params: Params, amounts: list[int]) -> Stages:
    train, test, targets, truth = data("diabetes")
    model = GradientBoostingRegressor(**params, warm_start=True, random_state=0)
    for trees in amounts:
        model.set_params(n_estimators=trees).fit(train, targets)
        yield lambda: metrics.root_mean_squared_error(truth, model.predict(test))


def forest(params: Params, amounts: list[int]) -> Stages:
    train, test, labels, truth = data("breast_cancer")
    options = dict(params)
    kind = ExtraTreesClassifier if options.pop("kind") == "extra" else RandomForestClassifier
    model = kind(**options, warm_start=True, random_state=0)
    for trees in amounts:
        model.set_params(n_estimators=trees).fit(train, labels)
        yield lambda: metrics.brier_score_loss(truth, model.predict_proba(test)[:, 1])


def network(params: Params, amounts: list[int]) -> Stages:
    train, test, labels, truth = data("digits")
    model = MLPClassifier(**params, warm_start=True, random_state=0)
    for done, epochs in itertools.pairwise([0, *amounts]):
        model.set_params(max_iter=epochs - done).fit(train, labels)
        yield lambda: metrics.log_loss(truth, model.predict_proba(test))


def neighbours(params: Params, amounts: list[int]) -> Stages:
    train, test, labels, truth = data("digits")
    options = dict(params)
    reduction = PCA(options.pop("components"), whiten=options.pop("scale") == "whitened")
    model = make_pipeline(reduction.set_params(random_state=0), KNeighborsClassifier(**options))
    for rows in amounts:
        model.fit(train[:rows], labels[:rows])
        yield lambda: 1 - model.score(test, truth)


def linear(params: Params, amounts: list[int]) -> Stages:
    train, test, labels, truth = data("breast_cancer")
    model = SGDClassifier(**params, penalty="elasticnet", warm_start=True, random_state=0)
    for done, epochs in itertools.pairwise([0, *amounts]):
        model.set_params(max_iter=epochs - done).fit(train, labels)
        yield lambda: metrics.brier_score_loss(truth, model.predict_proba(test)[:, 1])


@dataclass(frozen=True)
class Recipe:
    train: Callable[[Params, list[int]], Stages]
    grid: dict[str, list[Any]]  # The last parameter is the amount of training.
    resumes: bool = True  # Each amount goes on from the one before, so their times add up.

    def rows(self) -> Iterator[list[Any]]:
        *names, last = self.grid
        for values in itertools.product(*(self.grid[name] for name in names)):
            stages = self.train(dict(zip(names, values, strict=True)), self.grid[last])
            seconds = 0.0
            for amount in self.grid[last]:
                start = time.process_time()
                loss = next(stages)
                seconds = time.process_time() - start + (seconds if self.resumes else 0)
                yield [*values, amount, round(loss(), 5), round(seconds, 5)]

    def record(self) -> Table:
        kinds = {True: "categorical", False: "ordered"}
        parameters = [
            {"name": name, "kind": kinds[isinstance(levels[0], str)], "levels": levels}
            for name, levels in self.grid.items()
        ]
        return Table(parameters, list(self.rows()))


RECIPES = {
    "svm_digits": Recipe(
        svm,
        {
            "kernel": ["rbf", "poly", "sigmoid"],
            "c": [0.01, 0.1, 1, 10, 100, 1000],
            "gamma": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3],
            "components": [4, 8, 16, 32],
            "rows": [50, 150, 400],
        },
        resumes=False,
    ),
    "boosting_diabetes": Recipe(
        boosting,
        {
            "learning_rate": [0.01, 0.03, 0.1, 0.3, 1],
            "max_depth": [1, 2, 4, 8],
            "min_samples_leaf": [1, 8, 32],
            "subsample": [0.3, 0.6, 1.0],
            "max_features": [1, 3, 10],
            "trees": [2, 4, 8, 16, 32, 64],
        },
    ),
    "forest_cancer": Recipe(
        forest,
        {
            "kind": ["random", "extra"],
            "criterion": ["gini", "entropy"],
            "max_features": [1, 2, 4, 8, 16, 30],
            "min_samples_leaf": [1, 3, 9, 27],
            "max_depth": [1, 2, 4, 8],
            "trees": [1, 2, 4, 8, 16, 32],
        },
    ),
    "network_digits": Recipe(
        network,
        {
            "activation": ["relu", "tanh"],
            "learning_rate_init": [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3],
            "alpha": [0.0001, 0.003, 0.1, 3],
            "hidden_layer_sizes": [8, 32, 128],
            "batch_size": [40, 100, 400],
            "epochs": [1, 2, 4, 8, 16],
        },
    ),
    "neighbours_digits": Recipe(
        neighbours,
        {
            "scale": ["plain", "whitened"],
            "weights": ["uniform", "distance"],
            "metric": ["euclidean", "manhattan", "chebyshev", "cosine"],
            "n_neighbors": [1, 2, 3, 5, 9, 17, 33],
            "components": [4, 8, 12, 18, 27, 40],
            "rows": [50, 150, 400],
        },
        resumes=False,
    ),
    "linear_cancer": Recipe(
        linear,
        {
            "loss": ["log_loss", "modified_huber"],
            "learning_rate": ["constant", "invscaling"],
            "eta0": [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1],
            "alpha": [0.00001, 0.0001, 0.001, 0.01, 0.1, 1],
            "l1_ratio": [0, 0.15, 0.5, 1],
            "epochs": [1, 3, 9, 27],
        },
    ),
}


def main() -> None:
    warnings.simplefilter("ignore")  # Short trainings do not converge.
    write_tables(Path(sys.argv[1]), {name: recipe.record() for name, recipe in RECIPES.items()})


if __name__ == "__main__":
    main()
