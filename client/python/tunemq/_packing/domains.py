"""The functions with which users write a parameter's values, such as `uniform` and `choice`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tunemq._errors import InvalidError

When = Mapping[str, object] | None

CONDITION_ADVICE = 'give it a name of its own, with a condition such as when={"optimizer": "sgd"}'


@dataclass(frozen=True)
class Domain:
    """The values that a parameter may take. `uniform`, `choice` and the like make one."""

    __module__ = "tunemq"  # The name under which every release can unpickle it.

    kind: str
    argument: Any
    modifiers: Mapping[str, Any] = field(default_factory=dict)


def _domain(kind: str, argument: object, was: object = ..., **modifiers: object) -> Domain:
    """`...` stands for no `was`, since None is a value that a parameter may have had."""
    given = {name: value for name, value in modifiers.items() if value is not None}
    return Domain(kind, argument, given if was is ... else given | {"was": was})


def uniform(
    low: float, high: float, *, step: float | None = None, when: When = None, was: object = ...
) -> Domain:
    """Floats from `low` to `high`. With `when`, only where other parameters have those values.

    For a parameter that an amendment adds, `was` is the value that earlier trials had.
    """
    return _domain("uniform", [low, high], step=step, when=when, was=was)


def loguniform(
    low: float, high: float, *, step: float | None = None, when: When = None, was: object = ...
) -> Domain:
    """Floats from `low` to `high`, on a logarithmic scale."""
    return _domain("loguniform", [low, high], step=step, when=when, was=was)


def integer(
    low: int, high: int, *, step: int | None = None, when: When = None, was: object = ...
) -> Domain:
    """Integers from `low` to `high`, both included."""
    return _domain("int", [low, high], step=step, when=when, was=was)


def loginteger(
    low: int, high: int, *, step: int | None = None, when: When = None, was: object = ...
) -> Domain:
    """Integers from `low` to `high`, both included, on a logarithmic scale."""
    return _domain("logint", [low, high], step=step, when=when, was=was)


def normal(
    mean: float, sigma: float, *, step: float | None = None, when: When = None, was: object = ...
) -> Domain:
    """Floats with this mean and standard deviation."""
    return _domain("normal", [mean, sigma], step=step, when=when, was=was)


def lognormal(
    mean: float, sigma: float, *, step: float | None = None, when: When = None, was: object = ...
) -> Domain:
    """Floats whose logarithm has this mean and standard deviation."""
    return _domain("lognormal", [mean, sigma], step=step, when=when, was=was)


def choice(
    values: Iterable[object] | Mapping[str, object],
    *,
    weights: Sequence[float] | None = None,
    when: When = None,
    was: object = ...,
) -> Domain:
    """One of `values`. A dict maps labels to objects: trials get the object, records the label."""
    if isinstance(values, (str, set, frozenset)):
        raise InvalidError(f"a choice needs a list or a dict, not a {type(values).__name__}")
    listed = dict(values) if isinstance(values, Mapping) else list(values)
    return _domain("choice", listed, weights=weights, when=when, was=was)


def constant(value: object, *, when: When = None, was: object = ...) -> Domain:
    """Always this value, even if it is a list or a dict."""
    return _domain("value", value, when=when, was=was)


def group(params: Mapping[str, object], *, when: When = None) -> Domain:
    """A nested dict of parameters. A plain dict is one too, but takes no `when`."""
    return _domain("params", params, when=when)
