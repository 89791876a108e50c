"""Translates Optuna's parameters to those of a tunemq space, and their values back."""

from __future__ import annotations

import hashlib
import math
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution

from tunemq._packing.distributions import convert_distribution
from tunemq._transport.wire import Fields

_LONGEST_NAME_BYTES = 200
_LONGEST_LABEL = 100


def stored_name(name: str) -> str:
    """Optuna takes any name. What tunemq's names cannot hold is written as in a URL."""
    stored = "".join(
        urllib.parse.quote(letter, errors="backslashreplace")
        if letter in "{}=%" or not letter.isprintable()
        else letter
        for letter in str(name)
    )
    if stored.startswith("-") or not stored.strip():
        stored = f"%{stored}"
    if len(stored.encode()) > _LONGEST_NAME_BYTES:
        stored = f"{stored[:40]}%{hashlib.sha256(stored.encode()).hexdigest()[:16]}"
    return stored


def labels_of(choices: Sequence[object]) -> list[Any]:
    """The choices themselves if they are plain and distinct, and otherwise a text for each."""
    if all(map(_is_plain, choices)) and len(set(choices)) == len(choices):
        return list(choices)
    return [f"{index}: {_describe(choice)}" for index, choice in enumerate(choices)]


def domain_of(distribution: BaseDistribution) -> Fields:
    if isinstance(distribution, CategoricalDistribution):
        return {"choice": labels_of(distribution.choices)}
    form: Any = convert_distribution("", distribution)
    number = int if "Int" in type(distribution).__name__ else float
    return {
        key: [*map(number, value)] if isinstance(value, list) else number(value)
        for key, value in form.items()
    }


def stored_value(distribution: BaseDistribution, value: Any) -> Any:
    internal = distribution.to_internal_repr(value)
    if isinstance(distribution, CategoricalDistribution):
        return labels_of(distribution.choices)[int(internal)]
    return distribution.to_external_repr(internal)


def optuna_value(distribution: BaseDistribution, stored: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[labels_of(distribution.choices).index(stored)]
    return distribution.to_external_repr(stored)


def domains_of(distributions: Mapping[str, BaseDistribution]) -> Fields:
    """Those with only one value are left out, since there is nothing to search."""
    return {
        stored_name(name): domain_of(one) for name, one in distributions.items() if not one.single()
    }


def _is_plain(choice: object) -> bool:
    if type(choice) is int:
        return abs(choice) < 2**63
    if type(choice) is float:
        return math.isfinite(choice)
    return choice is None or type(choice) is bool or (type(choice) is str and choice.isprintable())


def _describe(choice: object) -> str:
    """The same text in every process, so it holds no address."""
    text = getattr(choice, "__name__", None) or ascii(choice)
    return (type(choice).__name__ if " at 0x" in str(text) else str(text))[:_LONGEST_LABEL]
