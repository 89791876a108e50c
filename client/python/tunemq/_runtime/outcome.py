"""Finds the metrics in what a trial reports or returns, and pickles the rest into files."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

VALUE_FILE = ".tunemq-value.pickle"
ERROR_FILE = ".tunemq-error.pickle"
STATE_FILE = ".tunemq-state.pickle"

Metrics = dict[str, float]

# Beyond these limits, a returned dict is assumed to be data, such as word counts, and not metrics.
_MOST_RETURNED_METRICS = 200
_LONGEST_RETURNED_NAME = 64


def as_number(value: Any) -> float | None:
    """The float in a Python or NumPy number, or in a tensor of one element."""
    if type(value) in (float, int) and abs(value) < 2**53:
        return float(value)
    if isinstance(value, (str, bytes)) or not hasattr(type(value), "__float__"):
        return None
    try:
        if any(length != 1 for length in getattr(value, "shape", ())):
            return None
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, OverflowError):
        return None


def as_metrics(values: Mapping[str, object], prefix: str = "") -> Metrics:
    """Raises for a value that is no number. The names in nested dicts are joined by `/`."""
    metrics = {}
    for key, value in values.items():
        name = prefix + str(key)
        if (number := as_number(value)) is not None:
            metrics[name] = number
        elif isinstance(value, Mapping):
            metrics |= as_metrics(value, f"{name}/")
        else:
            raise TypeError(
                f"the metric {name!r} must be a number, not {type(value).__name__}; "
                "to attach text or a list to the trial, use set_attrs"
            )
    return metrics


def as_attrs(attrs: Mapping[str, object]) -> dict[str, Any]:
    """A copy as plain data, in which arrays and tuples are lists, and paths are text."""

    def convert(value: Any) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    plain = {}
    for name, value in attrs.items():
        try:
            plain[str(name)] = json.loads(json.dumps(value, default=convert))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"the attribute {name!r} must be text, a number, a list or a dict: {error}"
            ) from None
    return plain


def _named_entries(values: Mapping[Any, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """The entries of a dict and of the dicts within it, under names such as `eval/reward`."""
    for key, value in values.items():
        if isinstance(key, str) and key and len(name := prefix + key) <= _LONGEST_RETURNED_NAME:
            yield name, value
            if isinstance(value, Mapping):
                yield from _named_entries(value, f"{name}/")


def _look_up(values: Mapping[Any, object], name: str) -> object:
    """Finds one such name, however large the dicts are. None if it is absent."""
    if name in values:
        return values[name]
    for slash in (index for index, letter in enumerate(name) if letter == "/"):
        inner = values.get(name[:slash])
        if isinstance(inner, Mapping) and (found := _look_up(inner, name[slash + 1 :])) is not None:
            return found
    return None


def _returned_entries(result: Mapping[Any, object], objectives: Sequence[str]) -> dict[str, object]:
    """The entries of a returned dict that may be metrics."""
    entries = dict(itertools.islice(_named_entries(result), _MOST_RETURNED_METRICS + 1))
    if len(result) > _MOST_RETURNED_METRICS:
        entries = {}
    elif len(entries) > _MOST_RETURNED_METRICS:
        # It holds a large dict, which is data. Its own entries may still be metrics.
        entries = dict(_named_entries({k: as_number(value) for k, value in result.items()}))
    return entries | {name: _look_up(result, name) for name in objectives}


def split_result(result: object, objectives: Sequence[str]) -> tuple[Metrics, bool]:
    """The metrics in what a function returned, and whether it holds more than those."""
    if type(result) is float and objectives:
        return {objectives[0]: result}, False  # The usual case, at a fraction of the cost.
    if isinstance(result, Mapping):
        named = _returned_entries(result, objectives)
        # Nested entries are counted too. So a result with a nested dict always has more entries
        # than metrics, and is kept as the trial's value.
        size = len(result) + sum(name not in result and v is not None for name, v in named.items())
    elif isinstance(result, (tuple, list)):
        named, size = dict(zip(objectives, result, strict=False)), len(result)
    else:
        named, size = dict.fromkeys(objectives[:1], result), 1
    metrics = {name: n for name, value in named.items() if (n := as_number(value)) is not None}
    return metrics, result is not None and (not objectives or len(metrics) < max(size, 1))


def save_object(value: object, path: str) -> None:
    """Leaves no file behind if the value cannot be pickled."""
    import cloudpickle

    try:
        with open(path, "wb") as file:
            cloudpickle.dump(value, file)
    except BaseException:
        if os.path.exists(path):
            os.remove(path)
        raise


def load_object(path: str | os.PathLike[str]) -> Any:
    from tunemq._runtime.unpickling import Unpickler

    with open(path, "rb") as file:
        return Unpickler(file).load()


def open_checkpoint(folder: str | os.PathLike[str]) -> Any:
    """The object that `report` was given as a checkpoint, or the folder if it was given one."""
    from pathlib import Path

    state = Path(folder, STATE_FILE)
    return load_object(state) if state.exists() else Path(folder)
