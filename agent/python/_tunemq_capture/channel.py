"""This process's end of the trial's report socket."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import stat
import sys
import threading

# Holds the descriptor of the copy of the socket that launchers.py passes to child processes.
COPY_VARIABLE = "TUNEMQ_CAPTURE_FD"

_one_thread = threading.RLock()


def socket_id() -> str | None:
    """Identifies the trial, even in a process that runs several. None outside a trial."""
    return os.environ.get("TUNEMQ_FD_INODE")


def find_socket() -> int | None:
    """The report socket's descriptor, or None if this process does not have it.

    The inode is checked, because a child may inherit the variables but not the socket.
    """
    for variable in ("TUNEMQ_FD", COPY_VARIABLE):
        with contextlib.suppress(KeyError, OSError, ValueError):
            descriptor = int(os.environ[variable])
            status = os.fstat(descriptor)
            if stat.S_ISSOCK(status.st_mode) and str(status.st_ino) == socket_id():
                return descriptor
    return None


def is_rank_zero() -> bool:
    return all(os.environ.get(variable, "0") == "0" for variable in ("RANK", "LOCAL_RANK"))


def exchange(message: dict[str, object]) -> str | None:
    """Sends one line, and returns the agent's answer. None if this process may not report."""
    descriptor = find_socket() if is_rank_zero() else None
    if descriptor is None or not _claim(descriptor):
        return None
    # Flushed first, because the agent compares this message with what was printed before it.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    line = json.dumps(message).encode() + b"\n"
    answer = b""
    with _one_thread:
        while line:
            line = line[os.write(descriptor, line) :]
        while not answer.endswith(b"\n"):
            more = os.read(descriptor, 16)
            if not more:
                raise ConnectionError("the trial's agent is gone")
            answer += more
    return answer.decode().strip()


def _claim(descriptor: int) -> bool:
    """The first process to report has the socket until it exits.

    Forks that train side by side would otherwise mix their steps, and take each other's answers.
    Only byte 0 is locked, since `tunemq suggest` waits for byte 1.
    """
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1)
    except (BlockingIOError, PermissionError):
        return False
    return True


def release(descriptor: int) -> None:
    """Lets another process claim the socket."""
    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1)
