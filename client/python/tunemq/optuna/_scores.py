"""Names the values of an Optuna study as the objectives and metrics of an experiment."""

from __future__ import annotations

from collections.abc import Sequence

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from tunemq._transport.wire import Fields


def objective_names(count: int) -> list[str]:
    return ["value"] if count == 1 else [f"value_{index}" for index in range(count)]


def objective_keys(directions: Sequence[StudyDirection]) -> Fields:
    """The keys `minimize` and `maximize` of a spec."""
    keys: Fields = {}
    for name, direction in zip(objective_names(len(directions)), directions, strict=True):
        keys.setdefault(direction.name.lower(), []).append(name)
    return keys


def violation_of(trial: FrozenTrial) -> float:
    """How far the trial misses its constraints. Optuna's are met at 0 and below."""
    named = [value for key, value in trial.system_attrs.items() if key.startswith("constraints:")]
    values = [*(trial.system_attrs.get("constraints") or ()), *named]
    return float(sum(max(0.0, value) for value in values))
