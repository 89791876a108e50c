"""Optuna's own distributions as parameters."""

import pytest
import tunemq
from optuna import distributions
from tunemq._space import Space


def test_an_optuna_distribution_becomes_its_range():
    space = {
        "lr": distributions.FloatDistribution(1e-5, 0.1, log=True),
        "rate": distributions.FloatDistribution(0, 1, step=0.25),
        "layers": distributions.IntDistribution(1, 9, step=2),
        "width": distributions.IntDistribution(8, 512, log=True),
        "fixed": distributions.FloatDistribution(3, 3),
        "kind": distributions.CategoricalDistribution(["a", None]),
    }
    assert Space(space).spec == {
        "lr": {"loguniform": [1e-5, 0.1]},
        "rate": {"uniform": [0, 1], "step": 0.25},
        "layers": {"int": [1, 9], "step": 2},
        "width": {"logint": [8, 512]},
        "fixed": {"value": 3},
        "kind": {"choice": ["a", None]},
    }
    with pytest.raises(tunemq.InvalidError, match="within a choice"):
        Space({"x": [space["lr"], 0]})
