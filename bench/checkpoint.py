#!/usr/bin/env python3
"""Moves a large checkpoint to a broker and back, while another trial asks for verdicts.

Prints the peak memory of the agent and the broker, and how long a verdict takes before and during
the move. Needs free disk of four times the checkpoint's size.
"""

import argparse
import contextlib
import hashlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SCRIPT = Path(__file__).resolve()
TUNEMQ = SCRIPT.parents[1] / "build/bin/tunemq"
MIB = 1 << 20
QUIET_REPORTS = 200


def report(**message: object) -> float:
    """The seconds until the answer."""
    start = time.monotonic()
    os.write(3, json.dumps(message).encode() + b"\n")
    os.read(3, 16)
    return time.monotonic() - start


def move(mebibytes: int) -> None:
    """Saves a checkpoint that does not compress and fails; the retry checks what it gets."""
    digest = hashlib.sha256()
    if folder := os.environ.get("TUNEMQ_CHECKPOINT"):
        Path("arrived").write_text(str(time.monotonic()))
        with Path(folder, "weights").open("rb") as saved:
            while block := saved.read(MIB):
                digest.update(block)
        sys.exit(digest.hexdigest() != Path("digest").read_text())
    with tempfile.TemporaryDirectory(dir=".") as folder:
        with Path(folder, "weights").open("wb") as weights:
            for _ in range(mebibytes):
                digest.update(block := os.urandom(MIB))
                weights.write(block)
        Path("digest").write_text(digest.hexdigest())
        Path("written").touch()
        while not Path("calibrated").exists():
            time.sleep(0.01)
        Path("left").write_text(str(time.monotonic()))
        report(step=1, checkpoint=os.path.abspath(folder))
    sys.exit(1)


def ask() -> None:
    """Under the median rule, every report waits for the broker's verdict."""
    while not Path("written").exists():
        time.sleep(0.01)
    waits: list[float] = []
    while not Path("arrived").exists():
        waits.append(report(step=len(waits) + 1, metrics={"loss": 0}))
        if len(waits) == QUIET_REPORTS:
            Path("calibrated").touch()
        time.sleep(0.01)
    Path("waits").write_text(json.dumps(waits))


@contextlib.contextmanager
def serving(*words: str) -> Iterator[int]:
    with subprocess.Popen([TUNEMQ, *words], stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def submit(role: str, mebibytes: int, **keys: object) -> None:
    command = [sys.executable, str(SCRIPT), f"--role={role}", f"--mebibytes={mebibytes}"]
    Path(f"{role}.json").write_text(json.dumps({"command": command, "ship": False, **keys}))
    subprocess.run([TUNEMQ, "submit", f"{role}.json"], check=True, capture_output=True)


def measure(mebibytes: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        os.environ["TUNEMQ_BROKER"] = address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    with (
        serving("broker", "--listen", address, "--dir", "broker") as broker,
        serving("agent", "--dir", "agent", "--cpus", "2") as agent,
    ):
        stopping = {"method": "median", "max_step": 1_000_000}
        submit("ask", mebibytes, minimize="loss", params={"n": [0]}, early_stopping=stopping)
        submit("move", mebibytes, retries=1)
        for name in ("move", "ask"):
            subprocess.run([TUNEMQ, "watch", name], check=True, capture_output=True)
        seconds = float(Path("arrived").read_text()) - float(Path("left").read_text())
        print(f"{mebibytes} MiB there and back, intact: {seconds:.1f} s")
        for name, pid in (("agent", agent), ("broker", broker)):
            print(f"peak memory of the {name}: {peak_mebibytes(pid):.0f} MiB")
    waits = [1000 * wait for wait in json.loads(Path("waits").read_text())]
    for name, part in (("before", waits[:QUIET_REPORTS]), ("during", waits[QUIET_REPORTS:])):
        print(f"verdicts {name}: median {statistics.median(part):.1f} ms, worst {max(part):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=1024)
    parser.add_argument("--role", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role == "move":
        move(options.mebibytes)
    elif options.role == "ask":
        ask()
    else:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            os.chdir(folder)
            measure(options.mebibytes)


if __name__ == "__main__":
    main()
