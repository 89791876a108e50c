"""Trains small models, and gives each one's loss on held-out data after every step."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost
from sklearn import ensemble, kernel_approximation, linear_model, metrics, neural_network

Array = Any
Data = tuple[Array, Array, Array, Array]
Params = dict[str, float]

STEPS = 50
TREES_PER_STEP = 3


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


def xgboost_trees(data: Data, objective: str, params: Params) -> list[float]:
    """The objective's own metric, as XGBoost adds trees."""
    train, test, targets, test_targets = data
    settings = {
        "objective": objective,
        "eta": params["rate"],
        "max_depth": round(params["depth"]),
        "min_child_weight": params["leaf_weight"],
        "subsample": params["rows"],
        "colsample_bytree": params["features"],
        "lambda": params["penalty"],
    }
    history: dict[str, Any] = {}
    xgboost.train(
        settings,
        xgboost.DMatrix(train, targets),
        STEPS * TREES_PER_STEP,
        evals=[(xgboost.DMatrix(test, test_targets), "test")],
        evals_result=history,
        verbose_eval=False,
    )
    (losses,) = history["test"].values()
    return list(losses[TREES_PER_STEP - 1 :: TREES_PER_STEP])


def kernel_descent(data: Data, params: Params) -> list[float]:
    """The log loss, by epoch, of logistic regression by SGD on random Fourier features."""
    train, test, labels, test_labels = data
    features = kernel_approximation.RBFSampler(
        gamma=params["gamma"], n_components=round(params["width"]), random_state=0
    ).fit(train)
    train, test = features.transform(train), features.transform(test)
    model = linear_model.SGDClassifier(
        "log_loss",
        alpha=params["decay"],
        learning_rate="constant",
        eta0=params["rate"],
        random_state=np.random.RandomState(0),
    )
    curve = []
    for _ in range(STEPS):
        chances = model.partial_fit(train, labels, np.unique(labels)).predict_proba(test)
        curve.append(float(-np.log(chances[np.arange(len(test)), test_labels] + 1e-9).mean()))
    return curve


def boltzmann_machine(pixels: Array, params: Params) -> list[float]:
    """The negative pseudo-likelihood, by epoch, of a restricted Boltzmann machine."""
    train, test = np.array_split(pixels.round(), 2)
    batch = round(params["batch"])
    model = neural_network.BernoulliRBM(
        round(params["width"]), learning_rate=params["rate"], batch_size=batch, random_state=0
    )
    curve = []
    for _ in range(STEPS):
        for end in range(batch, len(train) + 1, batch):
            model.partial_fit(train[end - batch : end])
        curve.append(float(-model.score_samples(test).mean()))
    return curve


def autoencoder(pixels: Array, params: Params) -> list[float]:
    """The error, by epoch, of a network that SGD trains to rebuild images from 12 numbers."""
    train, test = np.array_split(pixels, 2)
    model = neural_network.MLPRegressor(
        hidden_layer_sizes=[round(params["width"]), 12],
        activation="tanh",
        solver="sgd",
        learning_rate_init=params["rate"],
        alpha=params["decay"],
        batch_size=round(params["batch"]),
        random_state=np.random.RandomState(0),
    )
    curve = []
    try:
        for _ in range(STEPS):
            rebuilt = model.partial_fit(train, train).predict(test)
            curve.append(float(np.square(rebuilt - test).mean()))
    except ValueError:  # scikit-learn's answer to weights that have diverged.
        curve += [math.nan] * (STEPS - len(curve))
    return curve
