"""What a trial gives back: which parts are metrics, and the files in which the rest travels."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

VALUE_FILE = ".tunemq-value.pickle"
ERROR_FILE = ".tunemq-error.pickle"
STATE_FILE = ".tunemq-state.pickle"

Metrics = dict[str, float]

# A larger map, or a longer key, is data: a job's word counts are not its metrics.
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


def as_metrics(values: Mapping[str, object]) -> Metrics:
    metrics = {}
    for name, value in values.items():
        if (number := as_number(value)) is None:
            raise TypeError(f"the metric {name!r} must be a number, not {type(value).__name__}")
        metrics[str(name)] = number
    return metrics


def split_result(result: object, objectives: Sequence[str]) -> tuple[Metrics, bool]:
    """The metrics in what a function returned, and whether it holds more than those."""
    if isinstance(result, Mapping):
        names = list(result) if len(result) <= _MOST_RETURNED_METRICS else []
        names = [n for n in names if isinstance(n, str) and 0 < len(n) <= _LONGEST_RETURNED_NAME]
        named = {name: result[name] for name in [*names, *objectives] if name in result}
        size = len(result)
    elif isinstance(result, (tuple, list)):
        named, size = dict(zip(objectives, result, strict=False)), len(result)
    else:
        named, size = dict.fromkeys(objectives[:1], result), 1
    metrics = {name: n for name, value in named.items() if (n := as_number(value)) is not None}
    return metrics, result is not None and (not objectives or len(metrics) < max(size, 1))


def save_object(value: object, path: str) -> None:
    import cloudpickle

    try:
        with open(path, "wb") as file:
            cloudpickle.dump(value, file)
    except BaseException:
        if os.path.exists(path):
            os.remove(path)
        raise


def load_object(path: str | os.PathLike[str]) -> Any:
    from tunemq._unpickling import Unpickler

    with open(path, "rb") as file:
        return Unpickler(file).load()


def open_checkpoint(folder: str | os.PathLike[str]) -> Any:
    """The object that `report` was given as a checkpoint, or the folder if it was given one."""
    from pathlib import Path

    state = Path(folder, STATE_FILE)
    return load_object(state) if state.exists() else Path(folder)
