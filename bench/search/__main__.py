"""Compares tunemq's searchers with Optuna's and FLAML's, and writes results.md and regret.png."""

import argparse
from collections.abc import Callable
from pathlib import Path

from . import comparisons, functions, hard_cases, peer, situations
from .comparisons import Bench
from .ours import Driver
from .report import Panel, plot
from .tables import load_tables
from .tasks import Tasks

BUILD = Path(__file__).resolve().parents[2] / "build"
RECORDED = Path(__file__).parent / "recorded"
# Optuna's Gaussian process is slow, so it gets the tables and only these functions.
GP_FUNCTIONS = ("ackley_5", "hartmann_6", "levy_10")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/search/run.sh", description=__doc__)
    parser.add_argument("tables", type=Path, nargs="?", help="a folder of tables and index.json")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument(
        "--gp-seeds",
        type=int,
        default=0,
        help="seeds for Optuna's GP sampler, which needs torch in build/search-venv",
    )
    parser.add_argument("--only", nargs="+", metavar="SECTION", help="such as tables or cost")
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="of the tables and functions")
    parser.add_argument("--build", type=Path, default=BUILD, help="the folder of a release build")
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


def sections(
    arguments: argparse.Namespace, panels: dict[str, Panel]
) -> dict[str, Callable[[], str]]:
    """What computes each section of the report, by its name."""

    def chosen(suite: Tasks) -> Tasks:
        return {name: suite[name] for name in suite if name in (arguments.tasks or suite)}

    driver = Driver(arguments.build / "bench/search/libsearch_driver.so")
    bench = Bench(driver, arguments.cache, arguments.seeds)
    grids, fronts, _ = load_tables(arguments.tables) if arguments.tables else ({}, {}, {})
    grids = chosen(grids | load_tables(RECORDED)[0])
    in_view = chosen(functions.FUNCTIONS | {"ensemble_10": situations.ensemble})
    every: dict[str, Callable[[], str]] = {
        "tables": lambda: comparisons.one_objective(bench, grids, panels),
        "functions": lambda: comparisons.one_objective(bench, in_view, panels),
        "held-out": lambda: comparisons.one_objective(bench, chosen(functions.HELD_OUT), panels),
        "cost": lambda: hard_cases.cost(bench, grids),
        "idle": lambda: hard_cases.idle(bench, grids),
        "long": lambda: hard_cases.long_searches(bench),
        "failures": lambda: hard_cases.failures(bench),
        "starts": lambda: hard_cases.starts(bench),
        "conditions": lambda: hard_cases.conditions(bench),
        "widening": lambda: hard_cases.widening(bench),
        "two-objectives": lambda: comparisons.two_objectives(
            bench, chosen(fronts | functions.FRONTS)
        ),
        "pbt": lambda: comparisons.population(bench),
    }
    if arguments.gp_seeds:
        suite = grids | chosen({name: functions.FUNCTIONS[name] for name in GP_FUNCTIONS})
        fewer = Bench(driver, arguments.cache, arguments.gp_seeds)
        every["optuna-gp"] = lambda: comparisons.against_gp(fewer, suite)
    if unknown := set(arguments.only or ()) - set(every):
        raise SystemExit(f"--only: there is no section {min(unknown)}; use {', '.join(every)}")
    return {name: every[name] for name in arguments.only or every}


def main() -> None:
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    parts = [
        f"{peer.RELEASES}; {arguments.seeds} seeds; mean ± standard error. "
        "Bold marks more regret than Optuna.\n"
    ]
    print(parts[0])
    panels: dict[str, Panel] = {}
    for name, compute in sections(arguments, panels).items():
        parts.append(f"## {name}\n\n{compute()}\n")
        print(parts[-1], flush=True)
    (arguments.output / "results.md").write_text("\n".join(parts), encoding="utf-8")
    if panels:
        plot(panels, arguments.output / "regret.png")


if __name__ == "__main__":
    main()
