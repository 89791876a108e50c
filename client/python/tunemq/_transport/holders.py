"""Names the process that asks a study for a trial, and tells whether such a process has died.

A holder's name is its process id, the time at which it started, and the place in which those two
numbers have a meaning. Only a process in the same place can check them.
"""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

_UNKNOWN_START = "?"


class _Process(NamedTuple):
    start: str
    is_zombie: bool


def own_name() -> str | None:
    """None on a system that does not say where this process runs."""
    return _name_of(os.getpid())


def may_be_alive(holder: str) -> bool:
    """False only if the process has certainly ended."""
    pid, _, rest = holder.partition(" ")
    start, _, place = rest.partition(" ")
    if not pid.isdecimal() or place != _own_place():
        return True
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    except (OSError, OverflowError):
        pass  # It belongs to another user.
    if (process := _read_process(int(pid))) is None:
        return True
    # Another start means that the id now belongs to a later process.
    return not process.is_zombie and start in (process.start, _UNKNOWN_START)


@functools.cache
def _name_of(pid: int) -> str | None:
    place, process = _own_place(), _read_process(pid)
    return place and f"{pid} {process.start if process else _UNKNOWN_START} {place}"


def _own_place() -> str | None:
    """The host, its boot, and the namespaces that process ids and start times depend on."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            boot = file.read().strip()
        kinds = ["pid", "time"] if os.path.exists("/proc/self/ns/time") else ["pid"]
        namespaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in kinds]
    except OSError:
        return None
    return " ".join([os.uname().nodename, boot, *namespaces])


def _read_process(pid: int) -> _Process | None:
    """None if /proc hides it, or lists the processes of another namespace."""
    try:
        if os.readlink("/proc/self") != str(os.getpid()):
            return None
        with open(f"/proc/{pid}/stat", errors="replace") as file:
            fields = file.read().rpartition(") ")[2].split()
        state, threads, start = fields[0], fields[17], fields[19]
    except (OSError, IndexError):
        return None
    # A process whose first thread has exited also has the state Z, while its other threads run.
    return _Process(start, is_zombie=state == "Z" and int(threads) <= 1)
