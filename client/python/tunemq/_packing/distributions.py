"""Recognises other libraries' distributions in a space, and turns them into the spec's ranges.

An object that is not recognised is a constant, and would reach every trial unsampled. Nothing here
imports those libraries.
"""

from __future__ import annotations

import math
from typing import Any

from tunemq._errors import InvalidError

# A range in the spec's long form, such as `{"uniform": [0, 1], "step": 0.1}`.
LongForm = dict[str, object]

# The modules whose classes describe a search space, and the library's name for messages.
_LIBRARIES = {
    "scipy.stats": "SciPy",
    "optuna.distributions": "Optuna",
    "ray.tune.search": "Ray Tune",
    "hyperopt.pyll": "Hyperopt",
    "skopt.space": "scikit-optimize",
    "ConfigSpace.hyperparameters": "ConfigSpace",
    "nevergrad.parametrization": "Nevergrad",
}


def library_of(value: object) -> str | None:
    """The library of which this is a distribution. None for any other object."""
    modules = [f"{kind.__module__}." for kind in type(value).__mro__]
    for prefix, library in _LIBRARIES.items():
        if any(module.startswith(f"{prefix}.") for module in modules):
            # scipy.stats also has the results of tests, and other things that cannot be drawn from.
            can_draw = library != "SciPy" or hasattr(value, "rvs") or hasattr(value, "sample")
            return library if can_draw else None
    return None


def convert_distribution(name: str, value: object) -> LongForm | None:
    """None if `value` is no distribution. Raises for one that no range of the spec matches."""
    if (library := library_of(value)) is None:
        return None
    convert = {"SciPy": _from_scipy, "Optuna": _from_optuna}.get(library)
    if convert is not None and (form := convert(value)) is not None:
        return form
    raise InvalidError(
        f"params.{name}: tunemq cannot sample this {library} distribution; write it with "
        "tunemq.uniform, loguniform, integer, loginteger, normal, lognormal or choice. "
        "To hand the object itself to every trial, write tunemq.constant(...)"
    )


def _from_scipy(frozen: Any) -> LongForm | None:
    if (family := getattr(frozen, "dist", None)) is None:
        return None
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    if any(
        getattr(value, "ndim", 0) or isinstance(value, (list, tuple)) for value in given.values()
    ):
        return None  # It draws arrays.
    bounds = [float(bound) for bound in frozen.support()]
    if any(map(math.isnan, bounds)):
        return None  # SciPy considers its arguments invalid.
    if family.name == "uniform":
        return {"uniform": bounds}
    if family.name == "randint":
        return {"int": [int(bound) for bound in bounds]}
    if family.name == "norm":
        return {"normal": [float(given["loc"]), float(given["scale"])]}
    if family.name in ("loguniform", "reciprocal") and given["loc"] == 0:
        return {"loguniform": bounds}
    if family.name == "lognorm" and given["loc"] == 0:
        return {"lognormal": [math.log(given["scale"]), float(given["s"])]}
    return None


def _from_optuna(distribution: Any) -> LongForm | None:
    classes = {kind.__name__ for kind in type(distribution).__mro__}
    if "CategoricalDistribution" in classes:
        return {"choice": list(distribution.choices)}
    if not classes & {"IntDistribution", "FloatDistribution"}:
        return None
    if distribution.low == distribution.high:
        return {"value": distribution.low}
    kind, default_step = ("int", 1) if "IntDistribution" in classes else ("uniform", None)
    form: LongForm = {
        f"log{kind}" if distribution.log else kind: [distribution.low, distribution.high]
    }
    return form if distribution.step == default_step else form | {"step": distribution.step}
