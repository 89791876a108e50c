"""Runs a search with bench/search's driver, and asks driver.cpp for advice on it."""

import ctypes
import dataclasses
import json
import math
import random
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..search.ours import Driver
from ..search.tasks import Losses, Parameter, Params, Task

Advice = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """Losses are regrets here, and infinite for a failed trial."""

    params: Params
    seen: float
    true: float
    confirms: int | None = None


def domain(parameter: Parameter) -> dict[str, object]:
    bounds = [parameter.low, parameter.high]
    written: dict[str, object]
    if parameter.kind == "choice":
        written = {"choice": list(parameter.values)}
    elif parameter.kind == "int":
        written = {"logint" if parameter.log else "int": [int(bound) for bound in bounds]}
    else:
        written = {"loguniform" if parameter.log else "uniform": bounds}
    return written | ({"when": dict([parameter.when])} if parameter.when else {})


@dataclass
class Advisor:
    driver: Driver
    library: Path
    seconds: list[float] = field(default_factory=list)  # The CPU time of each piece of advice.

    def search(self, task: Task, seed: int, trials: int, noise: float = 0) -> list[Run]:
        chance = random.Random(f"noise {seed}")
        runs = []

        def evaluate(params: Params) -> Losses:
            true = (task.evaluate(params)[0] - task.best[0]) / (task.typical[0] - task.best[0])
            true = true if math.isfinite(true) else math.inf
            runs.append(Run(params, true + chance.gauss(0, noise), true))
            return [runs[-1].seen]

        recorded = dataclasses.replace(task, evaluate=evaluate, noise=0)
        self.driver.run_trials(recorded, seed, trials, "auto")
        return runs

    def advise(self, task: Task, runs: list[Run], confirm: int = 0) -> Advice:
        params = {parameter.name: domain(parameter) for parameter in task.space}
        spec = {"name": "bench", "minimize": "loss", "params": params, "confirm": confirm}
        history = [
            {
                "params": run.params,
                "confirms": run.confirms,
                "loss": run.seen if math.isfinite(run.seen) else None,
            }
            for run in runs
        ]
        advise = ctypes.CDLL(str(self.library)).tunemq_advise
        advise.restype = ctypes.c_char_p
        start = time.process_time()
        advice: Advice = json.loads(advise(json.dumps(spec).encode(), json.dumps(history).encode()))
        self.seconds.append(time.process_time() - start)
        return advice

    def confirmed(self, task: Task, runs: list[Run], count: int, noise: float) -> list[Run]:
        """`runs`, and then the leaders in turn, as the broker deals them."""
        leaders = self.advise(task, runs, count)["leaders"]
        chance = random.Random(f"confirm {runs[0].seen}")
        turns = [leaders[turn % len(leaders)] for turn in range(count)]
        return runs + [
            dataclasses.replace(runs[n], seen=runs[n].true + chance.gauss(0, noise), confirms=n)
            for n in turns
        ]
