"""Early stopping on `auto`, against none and against Optuna's pruners."""

import dataclasses
from functools import partial

from ..search import peer
from ..search.comparisons import Bench
from ..search.report import table
from ..search.tasks import Task, Trace

STEPS = 1000


def train_in_full(bench: Bench, task: Task, seed: int) -> Trace:
    final = dataclasses.replace(task, evaluate=lambda params: task.evaluate(params)[-1:], steps=0)
    trace = bench.driver.run_trials(final, seed, STEPS // task.steps, "auto")
    return [(trials * task.steps, told, true) for trials, told, true in trace]


def by_steps(bench: Bench, suite: dict[str, list[Task]]) -> str:
    rows = []
    for name, tasks in suite.items():
        pruners = [
            bench.runs(
                f"optuna-{peer.VERSION}/{pruner}-{STEPS}-{name}",
                tasks,
                partial(peer.run_curves, steps=STEPS, pruner=pruner),
            ).at(STEPS)
            for pruner in ("median", "hyperband")
        ]
        label = f"tunemq-{bench.driver.digest}/full-{STEPS}-{name}"
        full = bench.runs(label, tasks, partial(train_in_full, bench))
        asha, auto = (bench.ours(name, tasks, rule, STEPS) for rule in ("asha", "auto"))
        ours = [full.at(STEPS), asha.at(STEPS), auto.at(STEPS), auto.at(STEPS // 2)]
        rows.append([name, *pruners, *ours])
    heading = ["Optuna, median", "Optuna, Hyperband", "No stopping", "`asha`", "`auto`"]
    return table(["Curves", *heading, f"`auto`, {STEPS // 2} steps"], rows)
