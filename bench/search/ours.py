"""Runs tunemq's searchers on a task, through driver.cpp."""

import ctypes
import hashlib
import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .descent import Descent
from .tasks import Evaluator, Losses, Parameter, Task, Trace

EVALUATE = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.POINTER(ctypes.c_double))
TRAIN = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_char_p, ctypes.c_int64)
INHERIT = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def described(space: list[Parameter]) -> list[dict[str, Any]]:
    return [{**asdict(p), "values": list(p.values)} for p in space]


def job(space: list[Parameter], seed: int, **more: object) -> bytes:
    fields = {"space": described(space), "seed": seed, "method": "auto", "objectives": 1}
    return json.dumps(fields | more).encode()


class Driver:
    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self.digest = hashlib.sha256(library.read_bytes()).hexdigest()[:12]

    def run_trials(
        self,
        task: Task,
        seed: int,
        trials: int,
        method: str,
        slots: int = 1,
        startup: int | None = None,
    ) -> Trace:
        """A `method` that ends in "+cost" is told what each trial costs."""
        evaluator = Evaluator(task, seed)

        def evaluate(text: bytes, results: Any) -> bool:
            params = json.loads(text)
            for index, result in enumerate(
                [*evaluator(params), task.cost(params) if task.cost else 1]
            ):
                results[index] = result
            return not evaluator.has_reached_goal

        plan = job(
            task.space,
            seed,
            method=method.removesuffix("+cost"),
            weighs_cost=method.endswith("+cost"),
            startup=startup,
            objectives=len(task.best),
            trials=trials,
            slots=slots,
            initial=list(task.initial),
            asks=task.asks,
            first_space=described(task.first_space or task.space),
            first_trials=task.first_trials,
        )
        self._library.tunemq_run_trials(plan, EVALUATE(evaluate))
        return evaluator.trace

    def run_curves(self, task: Task, seed: int, steps: int, stopping: str) -> Trace:
        curves: dict[int, Losses] = {}
        trace: Trace = []
        spent = 0

        def train(trial: int, params: bytes, step: int) -> float:
            nonlocal spent
            spent += 1
            if trial not in curves:
                curves[trial] = task.evaluate(json.loads(params))
            loss = curves[trial][step - 1]
            if step == task.steps and math.isfinite(loss):
                trace.append((spent, [loss], loss))
            return loss

        plan = job(
            task.space, seed, stopping=stopping, min_step=1, max_step=task.steps, steps=steps
        )
        self._library.tunemq_run_training(plan, TRAIN(train), None)
        return trace

    def run_pbt(self, descent: Descent, seed: int) -> float:
        """The best final loss in the population."""
        states: dict[int, list[float]] = {}

        def train(trial: int, params: bytes, _step: int) -> float:
            state = states.get(trial, descent.start())
            states[trial] = descent.advance(state, json.loads(params)["rate"])
            return descent.loss(states[trial])

        def inherit(trial: int, donor: int) -> None:
            states[trial] = states[donor]

        plan = job(
            descent.space,
            seed,
            stopping="pbt",
            min_step=descent.generation,
            max_step=descent.steps,
            steps=sys.maxsize,
        )
        self._library.tunemq_run_training(plan, TRAIN(train), INHERIT(inherit))
        return min(descent.loss(state) for state in states.values())
