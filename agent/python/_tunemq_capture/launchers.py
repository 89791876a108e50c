"""Passes the report socket to the processes that torchrun, Accelerate and Lightning start.

These launchers close it in their children. The copy gets a number and a variable of its own, which
only the capture reads, so the programs themselves find their descriptors as they expect them.
"""

from __future__ import annotations

import contextlib
import fcntl
import multiprocessing.util
import os
import subprocess
from collections.abc import Iterator
from typing import Any

from . import channel, hooks

# Above the descriptors that a program opens.
_FIRST_SPARE_DESCRIPTOR = 200


def install(module: Any) -> None:
    # Many programs import these modules and launch nothing, so a missing name is no error.
    if hasattr(module, "simple_launcher"):
        share_socket_during(module, "simple_launcher")
    if hasattr(module, "PContext"):
        share_socket_during(module.PContext, "start")


def share_socket_during(owner: Any, name: str) -> None:
    hooks.call_within(owner, name, _socket_shared)


@contextlib.contextmanager
def _socket_shared() -> Iterator[None]:
    socket = channel.find_socket()
    if socket is None:
        yield
        return
    channel.release(socket)
    copy = fcntl.fcntl(socket, fcntl.F_DUPFD_CLOEXEC, _FIRST_SPARE_DESCRIPTOR)
    popen, spawn = subprocess.Popen.__init__, multiprocessing.util.spawnv_passfds

    def popen_with_copy(*args: Any, **kwargs: Any) -> None:
        if kwargs.get("close_fds", True):
            kwargs["pass_fds"] = (*kwargs.get("pass_fds", ()), copy)
        popen(*args, **kwargs)

    def spawn_with_copy(path: Any, args: Any, passfds: Any) -> int:
        return spawn(path, args, [*passfds, copy])

    with contextlib.ExitStack() as undo:
        undo.callback(os.close, copy)
        os.environ[channel.COPY_VARIABLE] = str(copy)
        for owner, name, replacement in (
            (subprocess.Popen, "__init__", popen_with_copy),
            (multiprocessing.util, "spawnv_passfds", spawn_with_copy),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield
