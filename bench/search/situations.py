"""Tasks for what real searches meet: idle parameters, failures, defaults, branches and changes."""

import dataclasses
import math
import random
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import rosen, rosen_der

from . import functions
from .functions import Vector, draw, reals, scored, shifted
from .tasks import Losses, Parameter, Params, Task, Tasks

MakeTask = Callable[[int], Task]


def with_idle(make: MakeTask, seed: int, count: int = 24) -> Task:
    """Adds parameters that do nothing."""
    task = make(seed)
    idle = [Parameter(f"idle{i}", "real") for i in range(count)]
    return dataclasses.replace(task, space=task.space + idle)


def with_start(make: MakeTask, quantile: float, seed: int) -> Task:
    """`initial` is the set at that quantile of 200 random ones, as a default might be."""
    task = make(seed)
    chance = random.Random(f"start {seed}")
    sets = [draw(task.space, chance) for _ in range(200)]
    sets = [params for params in sets if math.isfinite(task.evaluate(params)[0])]
    sets.sort(key=task.evaluate)
    return dataclasses.replace(task, initial=[sets[int(quantile * len(sets))]])


def with_huge_values(make: MakeTask, seed: int) -> Task:
    """A trial that diverges prints a large number in place of failing."""
    task = make(seed)

    def evaluate(params: Params) -> Losses:
        [loss] = task.evaluate(params)
        return [loss if math.isfinite(loss) else 10 ** random.Random(str(params)).uniform(3, 12)]

    return dataclasses.replace(task, evaluate=evaluate)


def asked_at_run_time(make: MakeTask, seed: int) -> Task:
    return dataclasses.replace(make(seed), asks=True)


def widened(make: MakeTask, trials: int, seed: int) -> Task:
    """For the first trials, one range ends well short of the best sets."""
    task = make(seed)
    chance = random.Random(f"widen {seed}")
    leaders = sorted((draw(task.space, chance) for _ in range(1000)), key=task.evaluate)[:10]

    def place(p: Parameter) -> float:
        return sum(float(params[p.name]) for params in leaders) / len(leaders)

    cut = max(task.space, key=lambda p: abs(place(p) - 0.5))
    low, high = (0.0, place(cut) - 0.25) if place(cut) > 0.5 else (place(cut) + 0.25, 1.0)
    first = [dataclasses.replace(p, low=low, high=high) if p == cut else p for p in task.space]
    return dataclasses.replace(task, first_space=first, first_trials=trials)


def valley(seed: int, size: int = 8) -> Task:
    """Absolute values along rotated axes, of which the steepest is ten times the flattest."""
    chance = random.Random(f"rotation {seed}")
    rows: list[Vector] = []
    for _ in range(size):
        row = [chance.gauss(0, 1) for _ in range(size)]
        for other in rows:
            overlap = dot(row, other)
            row = [a - overlap * b for a, b in zip(row, other, strict=True)]
        rows.append([a / math.hypot(*row) for a in row])

    def height(x: Vector) -> float:
        return sum(math.pow(10, i / (size - 1)) * abs(dot(row, x)) for i, row in enumerate(rows))

    return shifted(height, size, 1, seed)


def dot(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def descend(params: Params) -> float:
    """The loss after 300 steps of gradient descent with momentum on Rosenbrock's function."""
    place = np.array([-1.2, 1, -1.2, 1])
    speed = np.zeros(len(place))
    with np.errstate(all="ignore"):
        for _ in range(300):
            speed = params["momentum"] * speed - params["rate"] * rosen_der(place)
            place += speed
        return float(rosen(place))


def momentum(_seed: int) -> Task:
    """The loss falls with the rate right up to where the descent diverges."""
    space = [Parameter("rate", "real", 1e-5, 0.1, True), Parameter("momentum", "real", 0, 0.99)]
    return scored(space, descend)


def island(seed: int) -> Task:
    """Nine sets in ten diverge."""
    return shifted(lambda x: math.hypot(*x) if max(x[:3]) < 0.1 else math.nan, 5, 1, seed, 0.3)


def models(kinds: list[tuple[int, float, float]], seed: int) -> Task:
    """A choice of model, each with its number of parameters, its best loss, and how much worse an
    untuned one is."""
    chance = random.Random(seed)
    names = chance.sample("abcdef"[: len(kinds)], len(kinds))
    space = [Parameter("model", "choice", values=sorted(names))]
    centres = {}
    for name, (size, _, _) in zip(names, kinds, strict=True):
        centres[name] = {f"{name}{i}": chance.uniform(0.1, 0.9) for i in range(size)}
        space += [Parameter(key, "real", when=("model", name)) for key in centres[name]]

    def loss(params: Params) -> float:
        _, floor, rise = kinds[names.index(params["model"])]
        gaps = [(params[key] - best) ** 2 for key, best in centres[params["model"]].items()]
        return floor + rise * (1 - math.exp(-12 * sum(gaps) / len(gaps)))

    return scored(space, loss)


def pipeline(seed: int) -> Task:
    """Three stages, each a choice with parameters of its own, and one parameter for all."""
    chance = random.Random(seed)
    space = reals(1)
    costs = {}
    for stage in ("scale", "select", "fit"):
        space.append(Parameter(stage, "choice", values="abc"))
        costs[stage] = dict(zip(chance.sample("abc", 3), (0, 0.1, 0.25), strict=True))
        space += [Parameter(stage + value, "real", when=(stage, value)) for value in "ab"]
    centre = {p.name: chance.uniform(0.1, 0.9) for p in space if p.kind == "real"}

    def loss(params: Params) -> float:
        misses = sum(abs(params[name] - best) for name, best in centre.items() if name in params)
        return math.tanh(misses / 2 + sum(cost[params[stage]] for stage, cost in costs.items()))

    return scored(space, loss)


def ensemble(seed: int) -> Task:
    """The weights of ten correlated predictors: all matter, and only together."""
    chance = random.Random(seed)
    shared = [chance.gauss(0, 1) for _ in range(20)]
    members = [[value + chance.gauss(0, 1) for value in shared] for _ in range(10)]
    best = [chance.random() ** 2 for _ in members]

    def loss(params: Params) -> float:
        weights = [params[f"x{i}"] + 1e-9 for i in range(len(members))]
        gaps = [w / sum(weights) - b / sum(best) for w, b in zip(weights, best, strict=True)]
        return sum(dot(gaps, list(column)) ** 2 for column in zip(*members, strict=True))

    return scored(reals(len(members)), loss)


CLIFF = functions.FUNCTIONS["cliff_5"]
FAILURES: Tasks = {
    "cliff_5": CLIFF,
    "cliff_5_huge": partial(with_huge_values, CLIFF),
    "island_5": island,
    "momentum_2": momentum,
}
# The best model is the worst one untuned. Regret above TRAPPED means that it was missed.
TRAP: MakeTask = partial(models, [(3, 0, 1), (2, 0.15, 0.15), (2, 0.2, 0.2)])
TRAPPED = 0.2
CONDITIONAL: Tasks = {
    "mixed_network_7": functions.network,
    "pipeline_10": pipeline,
    "models_10": partial(models, [(3, 0, 0.5), (2, 0.15, 0.5), (2, 0.2, 0.5), (2, 0.3, 0.5)]),
    "trap_8": TRAP,
}
