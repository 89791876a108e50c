"""What the spec asks of the capture, as the agent wrote it into TUNEMQ_CAPTURE."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

_settings = json.loads(os.environ.get("TUNEMQ_CAPTURE", "{}"))

FRAMEWORKS: list[str] = _settings.get("frameworks", [])
# The user did not choose the frameworks, so only the metrics that the spec names are taken.
AUTOMATIC: bool = _settings.get("automatic", True)
# The objectives, and then the other names that the spec records.
METRICS: list[str] = _settings.get("metrics", [])
# The groups whose parameters a program gets as one dict, in place of dotted names.
NESTED: list[str] = _settings.get("nested", [])
# The spec has `score: best`.
SCORES_BEST: bool = _settings.get("scores_best", False)

# The agent refuses a report that has more.
_MOST_METRICS = 1000


def objective() -> str:
    return METRICS[0] if METRICS else ""


def resume_point() -> tuple[float, bool]:
    """The step from which a trial with `keep_dir` goes on, and whether it counts from 0."""
    point = json.loads(os.environ.get("TUNEMQ_CAPTURE_RESUME", "{}"))
    return point.get("step", 0), point.get("shifted", False)


def select_metrics(values: Mapping[Any, Any], everything: bool) -> dict[str, float]:
    """The numbers among `values` that the spec names, or with `everything` all of them."""
    named: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for name, value in _flatten(values, ""):
        if name in METRICS:
            named[name] = value
        elif everything and len(others) < _MOST_METRICS - len(METRICS):
            others[name] = value
    numbers = {name: as_number(value) for name, value in {**named, **others}.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def as_number(value: Any) -> float | None:
    """A number, or the one element of an array or tensor. None for text, images and the like."""
    if isinstance(value, (str, bytes)):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (ArithmeticError, RuntimeError, TypeError, ValueError):
        return None


def _flatten(values: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """The `loss` inside `val` is `val.loss`, or `val/loss` if the spec spells it so."""
    for key, value in values.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _flatten(value, name + ".")
        elif prefix:
            dotted = name.replace("/", ".")
            yield next((ours for ours in METRICS if ours.replace("/", ".") == dotted), name), value
        else:
            yield name, value
