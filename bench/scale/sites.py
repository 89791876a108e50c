"""A broker on a private Redis, with the means to load and to measure it."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parents[2] / "build/bin"
PROGRAM = os.environ.get("TUNEMQ_BINARY", BIN / "tunemq")
SLOTS = 8
SEARCH = {
    "command": "true",
    "minimize": "loss",
    "search": "random",
    "params": {name: {"uniform": [0, 1]} for name in "abc"},
    "ship": False,
}

Process = subprocess.Popen[str]


@contextmanager
def running(*words: object, cwd: str | None = None) -> Iterator[Process]:
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": cwd}
    with subprocess.Popen([str(word) for word in words], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


class Site:
    def __init__(self, folder: str, port: int) -> None:
        self.folder = folder
        self.listens_on = f"tcp://127.0.0.1:{port}"
        self.address = self.listens_on

    def broker(self, *flags: str) -> AbstractContextManager[Process]:
        return running(PROGRAM, "broker", "--dir", self.folder, "--listen", self.listens_on, *flags)

    def agents(self, count: int, milliseconds: float) -> AbstractContextManager[Process]:
        """Agents whose trials run no process, and take about this long."""
        return running(BIN / "bench_agents", self.address, count, SLOTS, round(milliseconds))

    def client(self, *words: str) -> str:
        command = [str(PROGRAM), *words]
        command += [] if "--broker" in words else ["--broker", self.address]
        while (done := subprocess.run(command, capture_output=True, text=True)).returncode == 3:
            pass  # The broker has not started yet.
        if done.returncode != 0:
            raise RuntimeError(f"{words} failed: {done.stderr}")
        return done.stdout

    def submit(self, name: str = "load", trials: int | str = "unlimited", *flags: str) -> None:
        spec = Path(self.folder, f"{name}.json")
        spec.write_text(json.dumps(SEARCH | {"trials": trials}))
        self.client("submit", str(spec), *flags)

    def completed(self) -> int:
        listed = json.loads(self.client("list", "--json"))
        return sum(int(one["counts"]["completed"]) for one in listed)

    def rate(self, seconds: float) -> float:
        time.sleep(3)  # For the agents to connect and fill up.
        before, start = self.completed(), time.monotonic()
        time.sleep(seconds)
        return (self.completed() - before) / (time.monotonic() - start)


def resident_kib(pid: int) -> int:
    """Of a process and its children: the broker and its Redis."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(own_kib(int(one)) for one in [str(pid), *children])


def own_kib(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])


def summary(values: list[float]) -> str:
    return f"{statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})"
