"""Turns Hydra's overrides into a space, and a trial's parameters back into overrides."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep

from tunemq._errors import InvalidError

_MOST_LISTED_VALUES = 100_000


class SweptOverrides:
    def __init__(self, overrides: Iterable[Override]) -> None:
        self.space: dict[str, Any] = {}
        self.is_discrete = True
        self._deletions: list[str] = []
        self._keys: dict[str, str] = {}  # For each name: what stands before `=`, as in `+name`.
        # As under Hydra's own sweeper, the last override of a key counts.
        for key, override in {one.get_key_element(): one for one in overrides}.items():
            if override.is_delete():
                self._deletions.append(str(override.input_line))
                continue
            name = key if key.lstrip("+") in self._keys else key.lstrip("+")
            self._keys[name] = key
            self.space[name] = _domain_of(override)
            self.is_discrete &= not override.is_interval_sweep()

    def overrides_for(self, params: Mapping[str, object]) -> list[str]:
        return self._deletions + [
            f"{key}={value if isinstance(value := params[name], str) else json.dumps(value)}"
            for name, key in self._keys.items()
            if name in params
        ]


def _domain_of(override: Override) -> dict[str, Any]:
    sweep = override.value()
    is_log = "log" in getattr(sweep, "tags", ())
    if isinstance(sweep, IntervalSweep):
        kind = "int" if isinstance(sweep.start, int) else "uniform"
        return {f"log{kind}" if is_log else kind: [sweep.start, sweep.end]}
    if isinstance(sweep, RangeSweep) and not sweep.shuffle:
        numbers = sweep.range()
        if isinstance(numbers, range) and len(numbers) > 1:
            ends, step = sorted([numbers[0], numbers[-1]]), abs(numbers.step)
            return {"logint" if is_log else "int": ends} | ({"step": step} if step > 1 else {})
    if not override.is_sweep_override():
        return {"value": _label_for(override.get_value_element_as_str())}
    texts = list(itertools.islice(override.sweep_string_iterator(), _MOST_LISTED_VALUES + 1))
    if not 0 < len(texts) <= _MOST_LISTED_VALUES:
        raise InvalidError(
            f"{override.input_line} has no values, or more than {_MOST_LISTED_VALUES:,}"
        )
    if len(set(texts)) < len(texts):
        raise InvalidError(
            f"{override.input_line} lists a value twice; to run each job several times, "
            "set hydra.sweeper.repeats"
        )
    return {"choice": [_label_for(text) for text in texts]}


def _label_for(text: str) -> object:
    """A number, a boolean or null is stored as such, and any other value as Hydra writes it."""
    words = {"True": True, "False": False, "null": None}
    if text in words:
        return words[text]
    try:
        number = json.loads(text)
    except ValueError:
        return text
    is_plain = type(number) in (int, float) and abs(number) < 2**63 and math.isfinite(number)
    return number if is_plain else text
