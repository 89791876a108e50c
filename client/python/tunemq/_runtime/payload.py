"""The file that carries a function to its trials.

It starts with one line of JSON, the `Header`. Three pickles follow, which one unpickler must read
in order, since they share objects. A reader may stop after any part.

1. The objects that the space's labels stand for.
2. The function or class.
3. The functions and classes of `__main__` that those use, by name, and the lines of their source.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FORMAT = 1
# Set while a trial unpickles its function, which imports the function's modules.
LOADING_VARIABLE = "TUNEMQ_LOADING"

# The objects that stored values stand for: by the parameter's name, and then by `label_key`.
Objects = dict[str, dict[str, Any]]


def label_key(stored: object) -> str:
    """A stored value as text, since a list or a dict cannot be a dict's key."""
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
    arguments: Sequence[str] = ()
    """The client's `sys.argv[1:]`. It is left out of the file if it is empty."""

    def encode(self) -> bytes:
        fields = {"format": FORMAT, **self._asdict()}
        if not self.arguments:
            del fields["arguments"]
        return json.dumps(fields).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> Header:
        fields = json.loads(line)
        if fields["format"] != FORMAT:
            raise RuntimeError(
                f"the function was packed in format {fields['format']}, and this tunemq package "
                f"reads format {FORMAT}; install the same version on the client and the agents"
            )
        return cls(**{name: fields[name] for name in cls._fields if name in fields})


def rebuild_params(
    stored: Mapping[str, Any], paths: Mapping[str, list[str]], objects: Objects
) -> dict[str, Any]:
    """Parameters as the user wrote their space: nested, and with objects in place of labels."""
    if not paths and not objects:
        return dict(stored)
    params: dict[str, Any] = {}
    for name, value in stored.items():
        *groups, key = paths.get(name, [name])
        level = params
        for group in groups:
            level = level.setdefault(group, {})
        level[key] = objects[name].get(label_key(value), value) if name in objects else value
    return params
