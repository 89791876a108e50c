"""Measures the recommended set, the hints and automatic early stopping, and prints the tables."""

import argparse
from pathlib import Path
from statistics import median

from ..search import functions
from ..search.comparisons import Bench
from ..search.ours import Driver
from ..search.tables import load_tables
from ..search.tasks import Tasks
from . import edges, hints, noise, stopping
from .advisor import Advisor

PARTS = ("noise", "hints", "edges", "stopping")
FUNCTIONS = ("branin_2", "hartmann_6", "mixed_network_7")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/advice/run.sh", description=__doc__)
    parser.add_argument("tables", type=Path, nargs="*", help="folders of tables and index.json")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")
    for folder in arguments.tables:
        if not (folder / "index.json").is_file():
            parser.error(f"{folder} has no index.json")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    driver = Driver(arguments.build / "bench/search/libsearch_driver.so")
    advisor = Advisor(driver, arguments.build / "bench/advice/libadvice_driver.so")
    bench = Bench(driver, arguments.build / "search-cache", arguments.seeds)
    scored: Tasks = {}
    curves: Tasks = {}
    for folder in arguments.tables:
        grids, _, more_curves = load_tables(folder)
        scored |= grids
        curves |= more_curves
    scored |= {name: functions.FUNCTIONS[name] for name in FUNCTIONS}
    curves["crossing_curves"] = functions.CURVES["crossing_curves"]

    if "noise" in arguments.only:
        print(noise.under_noise(advisor, bench.instances(scored)), end="\n\n", flush=True)
    if "hints" in arguments.only:
        print(hints.without_noise(advisor, bench.instances(scored)), end="\n\n", flush=True)
    if "edges" in arguments.only:
        print(edges.in_cut_ranges(advisor, bench.instances(scored)), end="\n\n", flush=True)
    if times := advisor.seconds:
        print(f"Advice took {1e3 * median(times):.0f} ms, and at most {1e3 * max(times):.0f}.\n")
    if "stopping" in arguments.only:
        print(stopping.by_steps(bench, bench.instances(curves)))


if __name__ == "__main__":
    main()
