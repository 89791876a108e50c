"""Notices when an objective changes a variable outside itself.

Under Optuna the program would see that change. In a process of its own, the trial changes a copy.
"""

from __future__ import annotations

import functools
import itertools
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tunemq._packing.bytecode import closure
from tunemq._packing.modules import is_installed

# Data may be large, so only so many objects are watched, and so many items of each.
_MOST_OBJECTS = 500
_MOST_ITEMS = 100


class OuterState:
    def __init__(self, objective: object) -> None:
        self._objective = objective
        self._before = dict(_walk(objective))

    def changed(self) -> list[str]:
        """The names of the variables that are not as they were."""
        after = dict(_walk(self._objective))
        paths = [
            path
            for path, (thing, size) in after.items()
            if (old := self._before.get(path)) is None or old[0] is not thing or old[1] != size
        ]
        return list(dict.fromkeys(path[0] for path in paths if path))


def _walk(objective: object) -> Iterator[tuple[tuple[str, ...], tuple[object, int]]]:
    """Each object within reach and its size, under a path that starts with a variable's name."""
    pending: list[tuple[tuple[str, ...], object]] = [((), objective)]
    seen: set[int] = set()
    for path, thing in itertools.islice(pending, _MOST_OBJECTS):  # The list grows meanwhile.
        yield path, (thing, len(thing) if type(thing) in (list, dict, set) else 0)  # type: ignore[arg-type]
        if id(thing) not in seen:
            seen.add(id(thing))
            pending += [
                ((name,) if is_variable else (*path, name), part)
                for name, part, is_variable in _parts(thing, is_root=not path)
            ]


def _parts(thing: Any, is_root: bool) -> Iterable[tuple[str, object, bool]]:
    if isinstance(thing, functools.partial):
        bound = {f"argument {n}": one for n, one in enumerate(thing.args, 1)} | thing.keywords
        return [(name, one, True) for name, one in {**bound, "function": thing.func}.items()]
    if isinstance(thing, types.MethodType):
        return [("self", thing.__self__, True), ("function", thing.__func__, True)]
    if isinstance(thing, types.FunctionType):
        if is_installed(thing.__code__.co_filename):
            return []
        variables = {**thing.__globals__, **closure(thing)}
        return [(name, one, True) for name, one in variables.items() if not name.startswith("__")]
    if isinstance(thing, (dict, list)):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return [(str(key), one, False) for key, one in itertools.islice(items, _MOST_ITEMS)]
    if not (is_root or _is_users_own(type(thing))) or not hasattr(thing, "__dict__"):
        return []
    return [(f"self.{name}", one, is_root) for name, one in vars(thing).items()]


def _is_users_own(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return kind.__module__ == "__main__" or (file is not None and not is_installed(file))
