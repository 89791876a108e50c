"""Whatever looks like a range is sampled, refused or warned of."""

import math
import random
import warnings

import pytest
import tunemq
from scipy import stats
from tunemq._space import Space


@pytest.mark.parametrize(
    ("distribution", "form"),
    [
        (stats.uniform(2, 3), {"uniform": [2, 5]}),
        (stats.uniform(scale=4), {"uniform": [0, 4]}),
        (stats.loguniform(1e-5, 0.1), {"loguniform": [1e-5, 0.1]}),
        (stats.loguniform(a=1, b=2, scale=10), {"loguniform": [10, 20]}),
        (stats.randint(1, 10), {"int": [1, 9]}),
        (stats.randint(1, 10, 5), {"int": [6, 14]}),
        (stats.norm(3, scale=2), {"normal": [3, 2]}),
        (stats.lognorm(0.5, scale=math.e), {"lognormal": [1, 0.5]}),
    ],
)
def test_a_scipy_distribution_becomes_its_range(distribution, form):
    assert Space({"x": distribution}).spec == {"x": form}


@pytest.mark.usefixtures("here")
def test_trials_get_samples_of_a_distribution():
    space = {"model": {"depth": stats.randint(1, 4)}}
    results = tunemq.Tuner(lambda params: params["model"]["depth"], space, minimize="y").fit()

    assert sorted(trial.score for trial in results) == [1, 2, 3]


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (stats.expon(scale=2), "cannot sample this SciPy distribution"),
        (stats.norm, "cannot sample"),
        (stats.loguniform(1, 2, loc=5), "cannot sample"),
        (stats.uniform([0, 1], 1), "cannot sample"),
        (stats.norm(0, -1), "cannot sample"),
        ((stats.uniform(), 1), "a tuple is one constant"),
        (lambda: random.random(), "does not call a lambda"),
        (lambda spec: spec.config.x * 2, "does not call a lambda"),
        (tunemq.choice({"sgd": {"lr": tunemq.uniform(0, 1)}, "adam": {}}), "when="),
        (tunemq.choice({"sgd": {"lr": {"uniform": [0, 1]}}}), "when="),
        (tunemq.choice({"sgd": {"lr": stats.uniform()}}), "when="),
        (tunemq.choice({"wide": tunemq.integer(1, 9)}), "when="),
    ],
)
def test_what_would_not_be_sampled_is_refused(value, advice):
    with pytest.raises(tunemq.InvalidError, match=f"params.opt.x: .*{advice}"):
        tunemq.Tuner(repr, {"opt": {"x": value}})


@pytest.mark.parametrize(
    "value", [random.random, dict, lambda x: 2 * x, tunemq.choice({"noise": stats.norm()})]
)
def test_a_callable_or_a_labelled_distribution_gets_a_warning(value):
    with pytest.warns(UserWarning, match=r"params\.x.*sampled") as caught:
        tunemq.Tuner(repr, {"x": value})

    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("value", [random.random, lambda: 1, stats.expon()])
def test_a_stated_constant_passes_as_it_is(value):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tunemq.Tuner(repr, {"x": tunemq.constant(value)})

    assert list(Space({"x": tunemq.constant(value)}).objects["x"].values()) == [value]


def test_a_labelled_object_may_contain_itself():
    graph = {"name": "root"}
    graph["parent"] = graph

    assert Space({"x": tunemq.choice({"loop": graph})}).spec == {"x": {"choice": ["loop"]}}
