"""What a benchmark task is, and how a run on one is scored."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Params = dict[str, Any]
Losses = list[float]
# For each finished trial: the trials, steps or cost spent so far, the losses that the tuner was
# told, and the first of them without its noise.
Trace = list[tuple[float, Losses, float]]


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
    initial: Sequence[Params] = ()
    cost: Callable[[Params], float] | None = None  # As a share of the dearest trial's.
    cheapest: Params | None = None  # With `cost`: the values that make a trial cheap.
    goal: float | None = None  # A regret that ends the run. The run then counts cost, not trials.
    asks: bool = False  # The tuner learns of the space only as trials ask for its parameters.
    first_space: list[Parameter] | None = None  # The space for the first `first_trials` trials.
    first_trials: int = 0


# By name. Each is made from the seed, which moves a function's optimum.
Tasks = dict[str, Callable[[int], Task]]


class Evaluator:
    """Adds the task's noise, the same for every tuner, and keeps the trace."""

    def __init__(self, task: Task, seed: int) -> None:
        self.trace: Trace = []
        self._task = task
        self._noise = random.Random(f"noise {seed}")
        self.spent = 0.0
        self.has_reached_goal = False

    def __call__(self, params: Params) -> Losses:
        """A failure is told as infinity, from which Optuna learns too."""
        task = self._task
        self.spent += task.cost(params) if task.cost and task.goal else 1
        true = task.evaluate(params)
        told = [true[0] + self._noise.gauss(0, task.noise), *true[1:]]
        if not math.isfinite(sum(told)):
            return [math.inf] * len(told)
        self.trace.append((self.spent, told, true[0]))
        if task.goal and regret_of(task, true[0]) <= task.goal:
            self.has_reached_goal = True
        return told


def regret_of(task: Task, loss: float) -> float:
    return (loss - task.best[0]) / (task.typical[0] - task.best[0])


def regret(task: Task, trace: Trace, budget: int) -> float:
    """0 if the trial that looked best within the budget is optimal, 1 if it is only typical."""
    finished = [(losses[0], true) for spent, losses, true in trace if spent <= budget]
    if not finished:
        return 1
    return regret_of(task, min(finished)[1])


def cost_to_goal(_task: Task, trace: Trace, _budget: int) -> float:
    """A run that misses the goal counts with all that it spent."""
    return trace[-1][0]


def share_failed(task: Task, trace: Trace, budget: int) -> float:
    """A huge value is a failure too."""
    fine = [spent for spent, _, true in trace if spent <= budget and regret_of(task, true) < 100]
    return 1 - len(fine) / budget


def hypervolume(task: Task, trace: Trace, budget: int) -> float:
    """The share of the box from the ideal to the reference point that the results dominate."""
    area, ceiling = 0.0, task.typical[1]
    for first, second in sorted(losses for spent, losses, _ in trace if spent <= budget):
        if first < task.typical[0] and second < ceiling:
            area += (task.typical[0] - first) * (ceiling - second)
            ceiling = second
    return area / (task.typical[0] - task.best[0]) / (task.typical[1] - task.best[1])
