"""Compares a tarball's start-up time and idle memory with those of another tunemq program.

Usage: python -m bench.speed.footprint PROGRAM TARBALL
"""

import contextlib
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import ours

#: Each measure, with the number of times that it is taken.
MEASURES = {
    "From the command to the first trial, s": (ours.first_trial, 21),
    "Idle memory of all processes (PSS), MiB": (ours.idle_memory, 5),
}


def measure_once(measure: Callable[[], float], program: Path) -> float:
    os.environ["TUNEMQ_BINARY"] = str(program)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        return measure()


def compare(before: Path, after: Path) -> None:
    for title, (measure, count) in MEASURES.items():
        # In alternation, both meet the same load.
        rounds = [[measure_once(measure, one) for one in (before, after)] for _ in range(count)]
        old, new = map(statistics.median, zip(*rounds, strict=True))
        print(f"{title}: {old:.3g} before, {new:.3g} from the tarball, {new / old:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as unpacked:
        shutil.unpack_archive(sys.argv[2], unpacked)
        compare(Path(sys.argv[1]).resolve(), next(Path(unpacked).glob("*/bin/tunemq")))
