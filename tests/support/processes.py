"""Processes that tests start, and the check that none of them is left."""

import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

PATIENCE = 90
PR_SET_CHILD_SUBREAPER = 36


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def adopt_orphans():
    """Makes this process the parent of whatever its descendants abandon, so that none can hide."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def is_alive(pid):
    """A zombie counts as dead."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def command_line(pid):
    try:
        words = Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return ""
    return words.replace(b"\0", b" ").decode(errors="replace").strip()


def children(pid):
    found = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                found += map(int, (task / "children").read_text().split())
    return found


def descendants(pid, skip=()):
    """The living processes below `pid`, less those in `skip` and below them."""
    found = []
    for child in children(pid):
        if child not in skip:
            found += [child] * is_alive(child) + descendants(child, skip)
    return found


def kill(pid, number=signal.SIGKILL):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


class Process:
    """A child in a session of its own. Its output goes to files, and can be read at any time."""

    def __init__(self, words, output, **popen):
        self.words = [str(word) for word in words]
        self._stdout = output.with_suffix(".out")
        self._stderr = output.with_suffix(".err")
        with self._stdout.open("ab") as stdout, self._stderr.open("ab") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(self.words, start_new_session=True, **streams | popen)
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._stdout.read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_bytes().decode(errors="replace")

    @property
    def returncode(self):
        """None while it runs."""
        return self.popen.poll()

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, expect=0, timeout=PATIENCE):
        """Waits for its end, and checks the exit status unless `expect` is None."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(timeout)
        assert self.returncode is not None, f"still running after {timeout} s: {self}"
        assert expect in (None, self.returncode), f"expected exit status {expect}: {self}"
        return self

    def stop(self):
        """SIGTERM, and waits."""
        self.signal(signal.SIGTERM)
        return self.wait(expect=None)

    def kill(self):
        """SIGKILL to this process alone, and waits."""
        self.signal(signal.SIGKILL)
        return self.wait(expect=None)

    def __str__(self):
        state = "running" if self.returncode is None else f"exit status {self.returncode}"
        return f"$ {' '.join(self.words)}  ({state})\n{self.stdout[-3000:]}{self.stderr[-6000:]}"
