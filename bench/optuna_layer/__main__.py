"""Measures `tunemq.optuna` beside plain Optuna. Use a quiet machine for all but the regret."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from bench.search import peer
from bench.search.ours import Driver
from bench.search.tables import load_tables

from . import jobs, sampler

ROOT = Path(__file__).resolve().parents[2]
SECTIONS = ("regret", "jobs", "cost", "start")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/optuna_layer/run.sh", description=__doc__)
    parser.add_argument(
        "tables",
        type=Path,
        nargs="?",
        default=ROOT / "bench/search/recorded",
        help="a folder of tables and index.json",
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--seeds", type=int, default=30, help="for the regret")
    parser.add_argument("--repeats", type=int, default=5, help="of each timing")
    parser.add_argument("--trials", type=int, default=50, help="of tunemq's in a study")
    parser.add_argument("--seconds", type=float, default=20, help="of work in a study of two jobs")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a release build")
    arguments = parser.parse_args()
    if min(arguments.seeds, arguments.repeats, arguments.trials) < 2:
        parser.error("seeds, repeats and trials must be at least 2")
    if not (arguments.tables / "index.json").is_file():
        parser.error(f"{arguments.tables} has no index.json")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    os.environ["TUNEMQ_BINARY"] = str(arguments.build.absolute() / "bin/tunemq")
    library = arguments.build / "bench/search/libsearch_driver.so"
    trials, repeats = arguments.trials, arguments.repeats
    sections: dict[str, Callable[[], str]] = {
        "regret": lambda: sampler.regrets(
            load_tables(arguments.tables)[0], arguments.seeds, trials
        ),
        "jobs": lambda: jobs.two_jobs(arguments.seconds, repeats),
        "cost": lambda: sampler.cost_per_trial(Driver(library), repeats, trials),
        "start": lambda: sampler.cost_at_start(repeats),
    }
    print(f"{peer.RELEASES}; mean ± standard error.\n")
    for name in arguments.only:
        print(f"## {name}\n\n{sections[name]()}\n", flush=True)


if __name__ == "__main__":
    main()
