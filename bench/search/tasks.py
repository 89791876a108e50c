"""What a benchmark task is, and how a run on one is scored."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Params = dict[str, Any]
Losses = list[float]
# For each finished trial: the trials or steps spent so far, the losses that the tuner was told,
# and the first of them without its noise.
Trace = list[tuple[int, Losses, float]]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str  # "real", "int" or "choice"
    low: float = 0
    high: float = 1
    log: bool = False
    values: Sequence[str] = ()
    when: tuple[str, str] | None = None


@dataclass(frozen=True)
class Task:
    """Lower is better. A loss that is not finite is a failed trial."""

    space: list[Parameter]
    evaluate: Callable[[Params], Losses]  # With `steps`, the learning curve of the one loss.
    best: Losses
    typical: Losses  # The median loss; with two objectives, the hypervolume's reference point.
    noise: float = 0  # The deviation of what is added to the first loss.
    steps: int = 0


# By name. Each is made from the seed, which moves a function's optimum.
Tasks = dict[str, Callable[[int], Task]]


class Evaluator:
    """Adds the task's noise, the same for every tuner, and keeps the trace."""

    def __init__(self, task: Task, seed: int) -> None:
        self.trace: Trace = []
        self._task = task
        self._noise = random.Random(f"noise {seed}")
        self._spent = 0

    def __call__(self, params: Params) -> Losses:
        """A failure is told as infinity, from which Optuna learns too."""
        self._spent += 1
        true = self._task.evaluate(params)
        told = [true[0] + self._noise.gauss(0, self._task.noise), *true[1:]]
        if not math.isfinite(sum(told)):
            return [math.inf] * len(told)
        self.trace.append((self._spent, told, true[0]))
        return told


def regret(task: Task, trace: Trace, budget: int) -> float:
    """0 if the trial that looked best within the budget is optimal, 1 if it is only typical."""
    finished = [(losses[0], true) for spent, losses, true in trace if spent <= budget]
    if not finished:
        return 1
    return (min(finished)[1] - task.best[0]) / (task.typical[0] - task.best[0])


def hypervolume(task: Task, trace: Trace, budget: int) -> float:
    """The share of the box from the ideal to the reference point that the results dominate."""
    area, ceiling = 0.0, task.typical[1]
    for first, second in sorted(losses for spent, losses, _ in trace if spent <= budget):
        if first < task.typical[0] and second < ceiling:
            area += (task.typical[0] - first) * (ceiling - second)
            ceiling = second
    return area / (task.typical[0] - task.best[0]) / (task.typical[1] - task.best[1])
