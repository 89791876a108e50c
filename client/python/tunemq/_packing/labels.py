"""Gives any value of a parameter the plain data under which records show it."""

from __future__ import annotations

import enum
import os
from typing import Any

from tunemq._errors import InvalidError
from tunemq._packing.domains import CONDITION_ADVICE, Domain

_LONGEST_LABEL = 80


def stored_form(value: Any) -> tuple[Any, bool]:
    """Returns the plain data that records hold for a value, and whether that is the value itself.

    `(None, False)` means that the value has no name which would be the same in the next run.
    """
    if isinstance(value, Domain):
        raise InvalidError(
            f"a range cannot stand within a choice or a constant; {CONDITION_ADVICE}"
        )
    if isinstance(value, enum.Enum):
        return value.name, False
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        if isinstance(value, float) and value - value != 0:
            return repr(value), False  # JSON has no infinity.
        return value, True
    if isinstance(value, (list, tuple, dict)):
        return _stored_form_of_items(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value), False
    name = getattr(value, "__name__", None)
    label = name if isinstance(name, str) else repr(value)
    is_stable = len(label) <= _LONGEST_LABEL and not any(m in label for m in ("0x", "\n", "<"))
    return label if is_stable else None, False


def _stored_form_of_items(value: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> tuple[Any, bool]:
    parts = [stored_form(item) for item in (value.values() if isinstance(value, dict) else value)]
    if any(stored is None and not is_same for stored, is_same in parts):
        return None, False
    items = [stored for stored, _ in parts]
    is_same = type(value) in (list, dict) and all(is_same for _, is_same in parts)
    if isinstance(value, dict):
        has_text_keys = all(isinstance(key, str) for key in value)
        return dict(zip(map(str, value), items, strict=True)), is_same and has_text_keys
    return items, is_same
