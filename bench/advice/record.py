"""Records real learning curves as tables that bench/search/tables.py reads.

Usage: python -m bench.advice.record FOLDER
"""

import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import datasets, model_selection, preprocessing

from ..search.tables import Table, write_tables
from . import cart_pole, models, schedules
from .models import STEPS, Array, Data, Params

LAYERS = {"rate": (1e-3, 1.0), "decay": (1e-5, 0.1), "width": (8, 96), "batch": (32, 256)}


def split(inputs: Array, targets: Array) -> Data:
    inputs = preprocessing.scale(inputs).astype(np.float32)
    train, test, train_targets, test_targets = model_selection.train_test_split(
        inputs, targets, test_size=0.4, random_state=0
    )
    return train, test, train_targets, test_targets


@dataclass(frozen=True)
class Problem:
    ranges: dict[str, tuple[float, float]]  # Each is drawn on a log scale.
    train: Callable[[Params], list[float]]
    curves: int = 250

    def record(self, seed: str) -> Table:
        chance = random.Random(seed)
        rows = []
        for _ in range(self.curves):
            params = {
                name: low * (high / low) ** chance.random()
                for name, (low, high) in self.ranges.items()
            }
            start = time.process_time()
            with np.errstate(all="ignore"):
                curve = self.train(params)
            rows.append([*params.values(), curve[-1], time.process_time() - start, *curve])
        parameters = [
            {"name": name, "kind": "continuous", "low": low, "high": high, "log": True}
            for name, (low, high) in self.ranges.items()
        ]
        return Table(parameters, rows)


def problems() -> dict[str, Problem]:
    trees = {"rate": (0.005, 1.0), "leaves": (2, 32), "leaf_size": (1, 40), "features": (0.1, 1.0)}
    moments = LAYERS | {"rate": (1e-4, 0.1), "decay": (1e-4, 3.0), "friction": (0.02, 0.5)}
    agents = {"rate": (1e-3, 1.0), "horizon": (3, 200), "episodes": (2, 16), "width": (2, 32)}
    factors = {"rate": (3e-3, 2.0), "decay": (0.01, 20.0), "rank": (2, 40), "spread": (1e-3, 1.0)}
    pixels = datasets.load_digits().data[:400] / 16
    digits = split(*datasets.load_digits(return_X_y=True))
    clusters = split(
        *datasets.make_classification(1500, n_informative=10, n_classes=4, random_state=0)
    )
    friedman = split(*datasets.make_friedman1(600, noise=1, random_state=0))
    cancer = split(*datasets.load_breast_cancer(return_X_y=True))
    diabetes = split(*datasets.load_diabetes(return_X_y=True))
    spheres = split(*datasets.make_gaussian_quantiles(n_samples=1000, n_features=6, random_state=0))
    hastie = split(*datasets.make_hastie_10_2(700, random_state=0))
    impedance = split(*datasets.make_friedman3(700, noise=0.1, random_state=0))
    binary = split(
        *datasets.make_classification(700, n_informative=8, n_clusters_per_class=4, random_state=1)
    )
    return {
        "network_step_decay": Problem(
            LAYERS, partial(models.network, digits, schedules.step_decay)
        ),
        "boosting_friedman": Problem(trees, partial(models.boosting, friedman, False)),
        "network_cosine": Problem(
            LAYERS, partial(models.network, clusters, schedules.cosine_decay)
        ),
        "boosting_cancer": Problem(trees, partial(models.boosting, cancer, True)),
        "network_one_cycle": Problem(LAYERS, partial(models.network, spheres, schedules.one_cycle)),
        "network_constant": Problem(LAYERS, partial(models.network, cancer, schedules.constant)),
        "boosting_diabetes_trees": Problem(trees, partial(models.boosting, diabetes, False)),
        "boosting_hastie": Problem(trees, partial(models.boosting, hastie, True)),
        "network_late_drop": Problem(
            LAYERS, partial(models.network, clusters, schedules.late_drop)
        ),
        "adam_clusters": Problem(moments, partial(models.adam, clusters, True)),
        "adam_friedman": Problem(moments, partial(models.adam, friedman, False)),
        "cart_pole": Problem(agents, partial(cart_pole.train, STEPS)),
        "network_restarts": Problem(
            LAYERS, partial(models.network, spheres, schedules.warm_restarts)
        ),
        "boosting_impedance": Problem(trees, partial(models.boosting, impedance, False)),
        "adam_hastie": Problem(moments, partial(models.adam, hastie, True)),
        "factorization_digits": Problem(factors, partial(models.factorization, pixels), 1000),
        "network_linear_decay": Problem(
            LAYERS, partial(models.network, binary, schedules.linear_decay), 1000
        ),
        "boosting_classes": Problem(trees, partial(models.boosting, binary, True), 1000),
        "adam_spheres": Problem(moments, partial(models.adam, spheres, True), 1000),
    }


def unseen_problems() -> dict[str, Problem]:
    """These check the stopping rule, so nothing may be tuned on them."""
    trees = {
        "rate": (0.005, 1.0),
        "depth": (1, 10),
        "leaf_weight": (0.1, 30.0),
        "rows": (0.3, 1.0),
        "features": (0.1, 1.0),
        "penalty": (0.01, 100.0),
    }
    kernel = {"rate": (1e-3, 10.0), "decay": (1e-7, 0.01), "gamma": (1e-3, 1.0), "width": (20, 300)}
    units = {"rate": (1e-3, 1.0), "width": (8, 128), "batch": (8, 128)}
    codes = {"rate": (1e-3, 3.0), "decay": (1e-5, 1.0), "width": (16, 128), "batch": (16, 256)}
    images, labels = datasets.load_digits(return_X_y=True)
    digits = split(images[:800], labels[:800])
    parity = split(images, labels % 2)
    sparse = split(*datasets.make_sparse_uncorrelated(800, 20, random_state=0))
    wine = split(*datasets.load_wine(return_X_y=True))
    trainings = {
        "xgboost_parity": (trees, partial(models.xgboost_trees, parity, "binary:logistic")),
        "xgboost_sparse": (trees, partial(models.xgboost_trees, sparse, "reg:squarederror")),
        "kernel_digits": (kernel, partial(models.kernel_descent, digits)),
        "boltzmann_digits": (units, partial(models.boltzmann_machine, images[:800] / 16)),
        "autoencoder_digits": (codes, partial(models.autoencoder, images[:800] / 16)),
        "network_wine": (
            LAYERS | {"batch": (8, 64)},
            partial(models.network, wine, schedules.one_cycle),
        ),
    }
    return {name: Problem(ranges, train, 500) for name, (ranges, train) in trainings.items()}


def main() -> None:
    chosen = problems() | unseen_problems()
    write_tables(Path(sys.argv[1]), {name: one.record(name) for name, one in chosen.items()})


if __name__ == "__main__":
    main()
