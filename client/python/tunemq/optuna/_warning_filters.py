"""Carries a program's filters of warnings to its trials, where they may turn one into an error."""

from __future__ import annotations

import sys
import warnings
from typing import Any

# As in `warnings.filters`, but with the category's module and name in its place. The class itself
# would make each trial import every library that has set a filter.
Filter = tuple[str, Any, tuple[str, str], Any, int]


def current() -> list[Filter]:
    return [
        (action, message, (kind.__module__, kind.__name__), module, line)
        for action, message, kind, module, line in warnings.filters
    ]


def adopt(filters: list[Filter]) -> None:
    """Leaves out those for a category that this process has not loaded."""
    warnings.resetwarnings()
    in_force: Any = warnings.filters
    for action, message, (home, name), module, line in filters:
        if (kind := getattr(sys.modules.get(home), name, None)) is not None:
            in_force.append((action, message, kind, module, line))
