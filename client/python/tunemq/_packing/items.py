"""Writes the iterables of `each=` into files, from which the `tunemq` program reads them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tunemq._errors import InvalidError
from tunemq._transport.program import scratch_folder
from tunemq._transport.wire import to_json

# An endless iterable is cut here. That is past the most that a batch may have, so it is refused.
_MOST_WRITTEN = 2_000_001


def write_iterables(each: Mapping[str, object]) -> tuple[dict[str, object], dict[str, Path]]:
    """Returns `each` as a spec writes it, and a file of values for each name with an iterable."""
    sources: dict[str, object] = {}
    files = {}
    for name, source in each.items():
        if isinstance(source, (str, os.PathLike)):
            path = os.fspath(source)
            sources[name] = path if path == "-" else os.path.abspath(os.path.expanduser(path))
        elif isinstance(source, Iterable) and not isinstance(source, bytes):
            sources[name], files[name] = "-", _write_values(name, source)
        else:
            raise InvalidError(
                f"each.{name} must be a file's path or an iterable, not a {type(source).__name__}"
            )
    return sources, files


def _write_values(name: str, values: Iterable[Any]) -> Path:
    if hasattr(values, "readline"):
        values = filter(None, (_without_line_end(line) for line in values))
    path = scratch_folder("items-") / "values.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for number, value in enumerate(itertools.islice(values, _MOST_WRITTEN), 1):
            try:
                file.write(to_json(value) + "\n")
            except UnicodeEncodeError:
                raise InvalidError(
                    f"each.{name}: item {number} is not UTF-8: {value!r:.80}"
                ) from None
            except (TypeError, ValueError) as error:
                raise InvalidError(
                    f"each.{name}: item {number}: {error}; tunemq.map takes objects of any type"
                ) from None
    return path


def _without_line_end(line: str | bytes) -> str:
    return os.fsdecode(line).removesuffix("\n").removesuffix("\r")
