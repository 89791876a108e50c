"""One function for each table of the report. Both sides get the same tasks and seeds."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import peer
from .descent import Descent
from .ours import Driver
from .report import Estimate, Panel, table
from .tasks import Task, Tasks, Trace, hypervolume, regret

Score = Callable[[Task, Trace, int], float]


@dataclass(frozen=True)
class Runs:
    """One tuner on one task, for each seed."""

    tasks: list[Task]
    traces: list[Trace]

    def at(self, budget: int, score: Score = regret) -> Estimate:
        pairs = zip(self.tasks, self.traces, strict=True)
        return Estimate.of(score(task, trace, budget) for task, trace in pairs)


@dataclass(frozen=True)
class Bench:
    driver: Driver
    cache: Path
    seeds: int

    def runs(self, label: str, tasks: list[Task], run: Callable[[Task, int], Trace]) -> Runs:
        traces = []
        for seed, task in enumerate(tasks):
            path = self.cache / f"{label}-{seed}.json"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.with_suffix(".part").write_text(json.dumps(run(task, seed)))
                path.with_suffix(".part").replace(path)
            traces.append(json.loads(path.read_text()))
        return Runs(tasks, traces)

    def instances(self, tasks: Tasks) -> dict[str, list[Task]]:
        return {name: [make(seed) for seed in range(self.seeds)] for name, make in tasks.items()}

    def optuna(self, name: str, tasks: list[Task], method: str, budget: int) -> Runs:
        def run(task: Task, seed: int) -> Trace:
            if task.steps:
                return peer.run_curves(task, seed, budget)
            return peer.run_trials(task, seed, budget, method)

        return self.runs(f"optuna-{peer.VERSION}/{method}-{budget}-{name}", tasks, run)

    def ours(self, name: str, tasks: list[Task], method: str, budget: int, slots: int = 1) -> Runs:
        def run(task: Task, seed: int) -> Trace:
            if task.steps:
                return self.driver.run_curves(task, seed, budget, method)
            return self.driver.run_trials(task, seed, budget, method, slots)

        label = f"tunemq-{self.driver.digest}/{method}-{budget}-{slots}-{name}"
        return self.runs(label, tasks, run)


def marked(ours: Estimate, theirs: Estimate) -> str:
    """Bold where it has more regret than the peer."""
    return f"**{ours}**" if ours.mean > theirs.mean else str(ours)


def one_objective(bench: Bench, suite: Tasks, panels: dict[str, Panel]) -> str:
    rows: list[list[object]] = []
    wins = [0] * 4
    for name, tasks in bench.instances(suite).items():
        optuna = bench.optuna(name, tasks, "tpe", 100)
        auto = bench.ours(name, tasks, "auto", 50)
        tpe = bench.ours(name, tasks, "tpe", 100)
        parallel = bench.ours(name, tasks, "auto", 64, slots=8)
        bar, ours = optuna.at(100), [auto.at(33), auto.at(50), parallel.at(64), tpe.at(100)]
        wins = [count + (one.mean <= bar.mean) for count, one in zip(wins, ours, strict=True)]
        rows.append([name, bar, *(marked(one, bar) for one in ours)])
        panels[name] = {
            tuner: {budget: runs.at(budget) for budget in range(10, end + 1, 2)}
            for tuner, runs, end in (("auto", auto, 50), ("Optuna", optuna, 100), ("tpe", tpe, 100))
        }
    rows.append(["No worse than Optuna", "", *(f"{count} of {len(suite)}" for count in wins)])
    heading = ["Optuna, 100", "`auto`, 33", "`auto`, 50", "`auto`, 64, 8 at once", "`tpe`, 100"]
    return table(["Task", *heading], rows)


def against_gp(bench: Bench, suite: Tasks) -> str:
    rows = []
    for name, tasks in bench.instances(suite).items():
        bar = bench.optuna(name, tasks, "gp", 50).at(50)
        rows.append([name, bar, marked(bench.ours(name, tasks, "auto", 50).at(50), bar)])
    return table(["Task", "Optuna's GP, 50", "`auto`, 50"], rows)


def two_objectives(bench: Bench, suite: Tasks) -> str:
    rows = []
    for name, tasks in bench.instances(suite).items():
        runs = [bench.optuna(name, tasks, "tpe", 100)]
        runs += [bench.ours(name, tasks, method, 100) for method in ("auto", "tpe", "nsga2")]
        rows.append([name, *(one.at(100, hypervolume) for one in runs)])
    return table(["Task", "Optuna", "`auto`", "`tpe`", "`nsga2`"], rows)


def population(bench: Bench) -> str:
    ratios = [
        bench.driver.run_pbt(Descent(seed), seed) / Descent(seed).best_fixed_loss()
        for seed in range(bench.seeds)
    ]
    wins = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
    heading = ["Final loss over that of the best fixed rate", "Seeds where PBT wins"]
    return table(heading, [[Estimate.of(ratios), wins]])
