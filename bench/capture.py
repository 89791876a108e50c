#!/usr/bin/env python3
"""How much time the capture adds to a Python trial that uses no framework.

One trial starts the same small program many times: with the trial's environment, and without what
the agent puts there for Python. No bytecode is cached, as when trials run as another user.
Exits with 1 if the difference between the medians is 5 ms or more.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT = Path(__file__).resolve()
TUNEMQ = os.environ.get("TUNEMQ_BINARY", SCRIPT.parents[1] / "build/bin/tunemq")
# Every import passes the capture's finder, so the program has some.
PROGRAM = [sys.executable, "-c", "import argparse, json, logging, pathlib, random"]
MOST_MILLISECONDS = 5


def milliseconds_to_run(environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(PROGRAM, env=environment, check=True)
    return 1000 * (time.perf_counter() - start)


def measure_within_trial(rounds: int) -> None:
    """The variants take turns, so that a change in the machine's load affects all alike."""

    def without(variable: str) -> dict[str, str]:
        environment = dict(os.environ)
        del environment[variable]
        return environment

    environments = {
        "bare Python": without("PYTHONPATH"),
        "capture: none": without("TUNEMQ_CAPTURE"),
        "default": dict(os.environ),
    }
    times: dict[str, list[float]] = {name: [] for name in environments}
    for _ in range(rounds):
        for name, environment in environments.items():
            times[name].append(milliseconds_to_run(environment))
    medians = {name: statistics.median(values) for name, values in times.items()}
    Path("medians.json").write_text(json.dumps(medians))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--within-trial", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.within_trial:
        measure_within_trial(options.rounds)
        return 0

    spec = {
        "command": [sys.executable, str(SCRIPT), "--within-trial", "--rounds={rounds}"],
        "params": {"rounds": [options.rounds]},
        "env": {"PYTHONDONTWRITEBYTECODE": "1"},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.json").write_text(json.dumps(spec))
        command = [TUNEMQ, "run", "spec.json", "--quiet"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        medians = json.loads(Path(folder, "medians.json").read_text())
    added = {name: median - medians["bare Python"] for name, median in medians.items()}
    for name, median in medians.items():
        print(f"{name:15} {median:6.1f} ms  {added[name]:+5.1f} ms")
    return int(added["default"] >= MOST_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
