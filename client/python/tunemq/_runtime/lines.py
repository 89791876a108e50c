"""Finds the report socket, and writes the lines that go to it or are printed in its place."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Mapping

from tunemq._runtime.outcome import Metrics

_to_json = json.JSONEncoder(ensure_ascii=False).encode
_quoted = json.encoder.encode_basestring_ascii


def encode_line(message: Mapping[str, object]) -> bytes:
    return _to_json(message).encode(errors="replace") + b"\n"


def format_attrs(attrs: Mapping[str, object]) -> str:
    return f"attrs: {_to_json(attrs)}"


def encode_result(metrics: Metrics) -> bytes:
    """A final report. One finite score is written directly, which saves a fork copying pages."""
    if len(metrics) == 1:
        [(name, score)] = metrics.items()
        if score - score == 0:
            return f'{{"metrics":{{{_quoted(name)}:{score!r}}},"done":true}}\n'.encode()
    return encode_line({"metrics": metrics, "done": True})


def format_report(step: float | None, metrics: Metrics) -> str:
    words = [] if step is None else [f"step={step:.15g}"]
    return " ".join([*words, *(f"{name}={value!r}" for name, value in metrics.items())])


def find_socket() -> int | None:
    """The report socket, or None. A child may inherit the variable but not the socket."""
    try:
        descriptor = int(os.environ["TUNEMQ_FD"])
        status = os.fstat(descriptor)
    except (KeyError, OSError, ValueError):
        return None
    # The child may have opened another socket under that number. Agents of 0.1.0 give no inode.
    inode = os.environ.get("TUNEMQ_FD_INODE")
    is_ours = stat.S_ISSOCK(status.st_mode) and inode in (None, str(status.st_ino))
    return descriptor if is_ours else None
