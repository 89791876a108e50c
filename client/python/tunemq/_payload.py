"""The file that carries a function to its trials.

It is one line of JSON, the `Header`, and then pickles that share their objects: the objects of the
space; the function or class; and what those use of the script `__main__`, by name. Each part can be
read without those after it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

FORMAT = 1
# Set while a trial unpickles its function, and so imports the modules of that.
LOADING_VARIABLE = "TUNEMQ_LOADING"

# For each parameter that has them, the objects that its stored values stand for, by `identity`.
Objects = dict[str, dict[str, Any]]


def identity(stored: object) -> str:
    return json.dumps(stored, sort_keys=True)


class Header(NamedTuple):
    paths: Mapping[str, list[str]]
    """The keys that lead to each parameter that stands in a group."""
    has_objects: bool
    objectives: list[str]
    stepping: Mapping[str, Any]
    """The options of a class: `steps`, `checkpoint_every` and `checkpoint_at_end`."""
    imports: list[str]
    """The client's `sys.path`. Folders within `workdir` are relative to it."""

    def encode(self) -> bytes:
        return json.dumps({"format": FORMAT, **self._asdict()}).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> Header:
        fields = json.loads(line)
        if fields["format"] != FORMAT:
            raise RuntimeError(
                f"the function was packed in format {fields['format']}, and this tunemq package "
                f"reads format {FORMAT}; install the same version on the client and the agents"
            )
        return cls(*(fields[name] for name in cls._fields))


def rebuild_params(
    stored: Mapping[str, Any], paths: Mapping[str, list[str]], objects: Objects
) -> dict[str, Any]:
    """Parameters as the user wrote their space: nested, and with objects in place of labels."""
    params: dict[str, Any] = {}
    for name, value in stored.items():
        *groups, key = paths.get(name, [name])
        level = params
        for group in groups:
            level = level.setdefault(group, {})
        level[key] = objects[name].get(identity(value), value) if name in objects else value
    return params
