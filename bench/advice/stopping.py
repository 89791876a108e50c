"""Early stopping on `auto`, against none and against Optuna's pruners."""

import dataclasses
import math
from functools import partial

from scipy.stats import spearmanr

from ..search import peer
from ..search.comparisons import Bench
from ..search.report import table
from ..search.tasks import Losses, Params, Task, Trace

STEPS = 1000
EARLY_STEP = 3


def train_in_full(bench: Bench, task: Task, seed: int) -> Trace:
    final = dataclasses.replace(task, evaluate=lambda params: task.evaluate(params)[-1:], steps=0)
    trace = bench.driver.run_trials(final, seed, STEPS // task.steps, "auto")
    return [(trials * task.steps, told, true) for trials, told, true in trace]


def early_correlation(bench: Bench, task: Task) -> float:
    """The rank correlation of the losses at EARLY_STEP and at the end, over random sets."""
    pairs = []

    def train(params: Params) -> Losses:
        curve = task.evaluate(params)
        if math.isfinite(curve[-1]):
            pairs.append((curve[EARLY_STEP - 1], curve[-1]))
        return curve[-1:]

    bench.driver.run_trials(dataclasses.replace(task, evaluate=train, steps=0), 0, 1000, "random")
    return float(spearmanr(pairs).statistic)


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
        rows.append([name, f"{early_correlation(bench, tasks[0]):.2f}", *pruners, *ours])
    heading = ["Optuna, median", "Optuna, Hyperband", "No stopping", "`asha`", "`auto`"]
    return table(["Curves", "Correlation", *heading, f"`auto`, {STEPS // 2} steps"], rows)
