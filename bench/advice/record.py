"""Records real learning curves as tables that bench/search/tables.py reads.

Usage: python -m bench.advice.record FOLDER
"""

import math
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, ensemble, metrics, model_selection, neural_network, preprocessing

from ..search.tables import Table, write_tables
from . import cart_pole

Array = Any
Data = tuple[Array, Array, Array, Array]
Params = dict[str, float]

STEPS = 50
TREES_PER_STEP = 3


def split(inputs: Array, targets: Array) -> Data:
    inputs = preprocessing.scale(inputs).astype(np.float32)
    train, test, train_targets, test_targets = model_selection.train_test_split(
        inputs, targets, test_size=0.4, random_state=0
    )
    return train, test, train_targets, test_targets


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def network(data: Data, schedule: Callable[[float], float], params: Params) -> list[float]:
    """The validation log loss, by epoch, of one hidden layer trained by SGD with momentum."""
    train, test, labels, test_labels = data
    chance = np.random.default_rng(0)
    width, batch = round(params["width"]), round(params["batch"])
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    shapes = [(train.shape[1], width), (width, targets.shape[1])]
    weights = [chance.standard_normal(s, dtype=np.float32) / math.sqrt(s[0]) for s in shapes]
    speeds = [np.zeros_like(layer) for layer in weights]
    curve = []
    for epoch in range(STEPS):
        rate = params["rate"] * schedule(epoch / STEPS)
        for rows in np.array_split(chance.permutation(len(train)), len(train) // batch):
            hidden = np.maximum(train[rows] @ weights[0], 0)
            miss = (softmax(hidden @ weights[1]) - targets[rows]) / len(rows)
            slopes = [train[rows].T @ (miss @ weights[1].T * (hidden > 0)), hidden.T @ miss]
            for layer, speed, slope in zip(weights, speeds, slopes, strict=True):
                speed[:] = 0.9 * speed + slope + params["decay"] * layer
                layer[:] -= rate * speed
        chances = softmax(np.maximum(test @ weights[0], 0) @ weights[1])
        curve.append(float(-np.log(chances[np.arange(len(test)), test_labels] + 1e-9).mean()))
    return curve


def boosting(data: Data, classifies: bool, params: Params) -> list[float]:
    """The validation loss as trees are added. High rates lead early, and then overfit."""
    train, test, targets, test_targets = data
    kind = ensemble.GradientBoostingClassifier if classifies else ensemble.GradientBoostingRegressor
    model = kind(
        n_estimators=STEPS * TREES_PER_STEP,
        learning_rate=params["rate"],
        max_leaf_nodes=round(params["leaves"]),
        max_depth=None,
        min_samples_leaf=round(params["leaf_size"]),
        max_features=params["features"],
        random_state=0,
    ).fit(train, targets)
    stages = list(model.staged_predict_proba(test) if classifies else model.staged_predict(test))
    loss = metrics.log_loss if classifies else metrics.mean_squared_error
    return [loss(test_targets, stage) for stage in stages[TREES_PER_STEP - 1 :: TREES_PER_STEP]]


def adam(data: Data, classifies: bool, params: Params) -> list[float]:
    """One minus scikit-learn's own score, accuracy or R², by epoch of its two-layer network."""
    train, test, targets, test_targets = data
    kind = neural_network.MLPClassifier if classifies else neural_network.MLPRegressor
    model = kind(
        hidden_layer_sizes=[round(params["width"])] * 2,
        learning_rate_init=params["rate"],
        alpha=params["decay"],
        batch_size=round(params["batch"]),
        beta_1=1 - params["friction"],
        random_state=np.random.RandomState(0),
    )
    classes = {"classes": np.unique(targets)} if classifies else {}
    return [
        1 - model.partial_fit(train, targets, **classes).score(test, test_targets)
        for _ in range(STEPS)
    ]


def factorization(pixels: Array, params: Params) -> list[float]:
    """The error on hidden pixels, by epoch, of a low-rank model that Adagrad fits to the rest."""
    chance = np.random.default_rng(0)
    is_known = chance.random(pixels.shape) < 0.5
    rank = round(params["rank"])
    factors = [params["spread"] * chance.standard_normal((size, rank)) for size in pixels.shape]
    squares = [np.full_like(factor, 1e-8) for factor in factors]
    curve = []
    for _ in range(STEPS):
        miss = (factors[0] @ factors[1].T - pixels) * is_known
        slopes = [miss @ factors[1], miss.T @ factors[0]]
        for factor, square, slope in zip(factors, squares, slopes, strict=True):
            slope[:] += params["decay"] * factor
            square[:] += slope**2
            factor[:] -= params["rate"] * slope / np.sqrt(square)
        curve.append(float(np.square(factors[0] @ factors[1].T - pixels)[~is_known].mean()))
    return curve


def linear_decay(progress: float) -> float:
    return 1 - progress


def late_drop(progress: float) -> float:
    return 1 if progress < 0.8 else 0.05


def step_decay(progress: float) -> float:
    return 1 if progress < 0.6 else 0.1 if progress < 0.85 else 0.01


def cosine_decay(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def one_cycle(progress: float) -> float:
    return 0.02 + min(progress / 0.3, (1 - progress) / 0.7)


def warm_restarts(progress: float) -> float:
    return cosine_decay(2 * progress % 1)


def constant(_progress: float) -> float:
    return 1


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
    layers = {"rate": (1e-3, 1.0), "decay": (1e-5, 0.1), "width": (8, 96), "batch": (32, 256)}
    trees = {"rate": (0.005, 1.0), "leaves": (2, 32), "leaf_size": (1, 40), "features": (0.1, 1.0)}
    moments = layers | {"rate": (1e-4, 0.1), "decay": (1e-4, 3.0), "friction": (0.02, 0.5)}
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
        "network_step_decay": Problem(layers, partial(network, digits, step_decay)),
        "boosting_friedman": Problem(trees, partial(boosting, friedman, False)),
        "network_cosine": Problem(layers, partial(network, clusters, cosine_decay)),
        "boosting_cancer": Problem(trees, partial(boosting, cancer, True)),
        "network_one_cycle": Problem(layers, partial(network, spheres, one_cycle)),
        "network_constant": Problem(layers, partial(network, cancer, constant)),
        "boosting_diabetes_trees": Problem(trees, partial(boosting, diabetes, False)),
        "boosting_hastie": Problem(trees, partial(boosting, hastie, True)),
        "network_late_drop": Problem(layers, partial(network, clusters, late_drop)),
        "adam_clusters": Problem(moments, partial(adam, clusters, True)),
        "adam_friedman": Problem(moments, partial(adam, friedman, False)),
        "cart_pole": Problem(agents, partial(cart_pole.train, STEPS)),
        "network_restarts": Problem(layers, partial(network, spheres, warm_restarts)),
        "boosting_impedance": Problem(trees, partial(boosting, impedance, False)),
        "adam_hastie": Problem(moments, partial(adam, hastie, True)),
        "factorization_digits": Problem(factors, partial(factorization, pixels), 1000),
        "network_linear_decay": Problem(layers, partial(network, binary, linear_decay), 1000),
        "boosting_classes": Problem(trees, partial(boosting, binary, True), 1000),
        "adam_spheres": Problem(moments, partial(adam, spheres, True), 1000),
    }


def main() -> None:
    write_tables(Path(sys.argv[1]), {name: one.record(name) for name, one in problems().items()})


if __name__ == "__main__":
    main()
