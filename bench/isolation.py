#!/usr/bin/env python3
"""How much of its solo speed a one-CPU BLAS trial keeps beside another, and how two fare bare.

Needs NumPy and two idle cores. Exits with 1 if a trial under tunemq keeps less than 90%.
"""

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT = Path(__file__).resolve()
TUNEMQ = SCRIPT.parents[1] / "build/bin/tunemq"
SIZE = 400
LEAST_SHARE = 0.9
# As on many clusters. It binds the first thread of every OpenMP program to the same core.
INHERITED = {"OMP_PROC_BIND": "true"}


def work(together: int, seconds: float) -> None:
    """Multiplies matrices, from the moment when `together` processes are ready."""
    matrix = importlib.import_module("numpy").random.default_rng(0).random((SIZE, SIZE))
    matrix @ matrix
    Path(f"ready-{os.getpid()}").touch()
    while len(list(Path().glob("ready-*"))) < together:
        time.sleep(0.005)
    start, products = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < seconds:
        matrix @ matrix
        products += 1
    libraries = set(
        re.findall(r"/\S*/lib\S*(?:blas|mkl_rt)\S*", Path("/proc/self/maps").read_text())
    )
    result = {"gflops": 2e-9 * SIZE**3 * products / elapsed, "blas": sorted(libraries)}
    Path(f"result-{os.getpid()}").write_text(json.dumps(result))


def measure(together: int, seconds: float, *, bare: bool) -> tuple[float, list[str]]:
    """The GFLOP/s of the slowest process, and the BLAS that it used."""
    trial = [sys.executable, str(SCRIPT), f"--work={together}", f"--seconds={seconds}"]
    with tempfile.TemporaryDirectory() as folder:
        spec = {"command": trial, "params": {"n": list(range(together))}}
        Path(folder, "spec.json").write_text(json.dumps(spec))
        commands = [trial] * together if bare else [[str(TUNEMQ), "run", "spec.json", "--quiet"]]
        processes = [
            subprocess.Popen(
                words, cwd=folder, env=os.environ | INHERITED, stdout=subprocess.DEVNULL
            )
            for words in commands
        ]
        if any([process.wait() for process in processes]):  # noqa: C419  # Waits for all.
            sys.exit("a trial failed")
        results = [json.loads(file.read_text()) for file in Path(folder).glob("result-*")]
    return min(result["gflops"] for result in results), results[0]["blas"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="of one measurement")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(options.work, options.seconds)
        return 0
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs two cores")

    cases = {"one, tunemq": (1, False), "two, tunemq": (2, False), "two, bare": (2, True)}
    speeds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(options.rounds):
        for name, (together, bare) in cases.items():
            speed, blas = measure(together, options.seconds, bare=bare)
            speeds[name].append(speed)
    medians = {name: statistics.median(values) for name, values in speeds.items()}
    print("BLAS:", *blas)
    for name, median in medians.items():
        print(f"{name:12} {median:7.2f} GFLOP/s each  {median / medians['one, tunemq']:4.0%}")
    return int(medians["two, tunemq"] < LEAST_SHARE * medians["one, tunemq"])


if __name__ == "__main__":
    sys.exit(main())
