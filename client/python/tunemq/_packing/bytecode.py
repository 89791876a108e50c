"""Reads a function's code: what it does, which variables it reads, and what it imports."""

from __future__ import annotations

import collections
import contextlib
import dis
import itertools
import types
from collections.abc import Iterator, Sequence
from typing import Any

_JUMPS = {dis.opname[opcode] for opcode in (*dis.hasjrel, *dis.hasjabs)}
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")


def instructions(code: types.CodeType) -> list[tuple[str, Any]]:
    """Each operation with its argument, but for those that depend on how the lines are laid out."""
    steps: list[tuple[str, Any]] = []
    places = {}
    for one in dis.get_instructions(code):
        places[one.offset] = len(steps)
        if one.opname == "STORE_NAME" and one.argval in ("__firstlineno__", "__doc__"):
            steps.pop()
        elif one.opcode in dis.hasconst and one.arg is not None:
            # Python 3.11 does not look up the constant that holds a call's keywords.
            steps.append((one.opname, code.co_consts[one.arg]))
        elif one.opname not in ("NOP", "EXTENDED_ARG"):
            steps.append((one.opname, one.argval))
    return [(name, places.get(value) if name in _JUMPS else value) for name, value in steps]


def closure(function: types.FunctionType) -> dict[str, object]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            values[name] = cell.cell_contents
    return values


def variables(function: types.FunctionType) -> dict[str, object]:
    """The enclosed variables and the globals that a function reads, by name."""
    scope = function.__globals__
    names = [name for operation, name in _all_steps(function) if operation in _GLOBAL_LOADS]
    return closure(function) | {name: scope[name] for name in names if name in scope}


def attributes_read(function: types.FunctionType) -> dict[str, set[str | None]]:
    """For each such variable, the attributes that are read of it. None stands for any other use."""
    found = collections.defaultdict(set)
    for (operation, name), (following, attribute) in itertools.pairwise(_all_steps(function)):
        if operation in (*_GLOBAL_LOADS, "LOAD_DEREF"):
            found[name].add(attribute if following == "LOAD_ATTR" else None)
    return found


def imports(function: types.FunctionType) -> Iterator[tuple[str, Sequence[str], int]]:
    """For each import within a function: the module, the members, and the count of leading dots."""
    steps = _all_steps(function)
    for place, (operation, module) in enumerate(steps):
        if operation == "IMPORT_NAME":
            (_, level), (_, members) = steps[place - 2 : place]
            yield module, members or (), level


def _all_steps(function: types.FunctionType) -> list[tuple[str, Any]]:
    codes = [function.__code__]
    for outer in codes:  # The list grows by the functions and comprehensions within.
        codes += [inner for inner in outer.co_consts if isinstance(inner, types.CodeType)]
    return [step for code in codes for step in instructions(code)]
