"""Compares tunemq's searchers with Optuna's, and writes results.md and regret.png."""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from . import comparisons, functions, peer
from .comparisons import Bench
from .ours import Driver
from .report import Panel, plot
from .tables import load_tables

BUILD = Path(__file__).resolve().parents[2] / "build"
# Optuna's Gaussian process is slow, so it gets the tables and only these functions.
GP_FUNCTIONS = (
    "rosenbrock_4",
    "ackley_5",
    "hartmann_6",
    "levy_10",
    "mixed_sphere_8",
    "zakharov_6",
    "noisy_hartmann_6",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/search/run.sh", description=__doc__)
    parser.add_argument("tables", type=Path, nargs="?", help="a folder of tables and index.json")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument(
        "--gp-seeds",
        type=int,
        default=0,
        help="seeds for Optuna's GP sampler, which needs torch and scipy in build/search-venv",
    )
    parser.add_argument("--output", type=Path, default=BUILD / "search-results")
    parser.add_argument(
        "--cache",
        type=Path,
        default=BUILD / "search-cache",
        help="keeps finished runs by tuner version; empty it after changing a task",
    )
    arguments = parser.parse_args()
    if arguments.seeds < 2 or arguments.gp_seeds == 1:
        parser.error("a standard error needs at least 2 seeds")
    if arguments.tables and not (arguments.tables / "index.json").is_file():
        parser.error(f"{arguments.tables} has no index.json")
    return arguments


def sections(arguments: argparse.Namespace, panels: dict[str, Panel]) -> Iterator[tuple[str, str]]:
    driver = Driver(BUILD / "bench/search/libsearch_driver.so")
    bench = Bench(driver, arguments.cache, arguments.seeds)
    grids, fronts, curves = load_tables(arguments.tables) if arguments.tables else ({}, {}, {})

    suites = {"Tables": grids, "Functions": functions.FUNCTIONS, "Held out": functions.HELD_OUT}
    for title, suite in suites.items():
        if suite:
            yield f"{title}: regret", comparisons.one_objective(bench, suite, panels)
    if seeds := arguments.gp_seeds:
        every = functions.FUNCTIONS | functions.HELD_OUT
        suite = grids | {name: every[name] for name in GP_FUNCTIONS}
        fewer = dataclasses.replace(bench, seeds=seeds)
        yield f"Gaussian processes: regret, {seeds} seeds", comparisons.against_gp(fewer, suite)
    fronts, curves = fronts | functions.FRONTS, curves | functions.CURVES
    yield "Two objectives: hypervolume at 100 trials", comparisons.two_objectives(bench, fronts)
    yield "Early stopping: regret by steps", comparisons.early_stopping(bench, curves)
    yield "Population-based training", comparisons.population(bench)


def main() -> None:
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    parts = [
        f"{peer.RELEASES}; {arguments.seeds} seeds; mean ± standard error. "
        "Bold marks more regret than Optuna.\n"
    ]
    print(parts[0])
    panels: dict[str, Panel] = {}
    for title, body in sections(arguments, panels):
        parts.append(f"## {title}\n\n{body}\n")
        print(parts[-1], flush=True)
    (arguments.output / "results.md").write_text("\n".join(parts), encoding="utf-8")
    plot(panels, arguments.output / "regret.png")


if __name__ == "__main__":
    main()
