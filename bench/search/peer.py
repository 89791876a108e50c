"""Runs Optuna or FLAML on a task, one trial at a time."""

import math
import random
import warnings
from importlib.metadata import version
from typing import Any

import optuna
import rustuna

from .functions import draw
from .tasks import Evaluator, Losses, Params, Task, Trace

VERSION = version("optuna")
RELEASES = f"Optuna {VERSION}"
optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", module="optuna|flaml")


def suggest(task: Task, trial: Any) -> Params:
    params: Params = {}
    for p in task.space:
        if p.when and params.get(p.when[0]) != p.when[1]:
            continue
        if p.kind == "choice":
            params[p.name] = trial.suggest_categorical(p.name, list(p.values))
        elif p.kind == "int":
            params[p.name] = trial.suggest_int(p.name, int(p.low), int(p.high), log=p.log)
        else:
            params[p.name] = trial.suggest_float(p.name, p.low, p.high, log=p.log)
    return params


def run_trials(task: Task, seed: int, trials: int, method: str, history: int = 0) -> Trace:
    """`method` is "tpe", Optuna's default, "gp" or "rustuna".

    The first `history` trials are drawn here, from a space of reals. Optuna's own random start
    takes time quadratic in their number.
    """
    library = rustuna if method == "rustuna" else optuna
    kind = library.samplers.GPSampler if method == "gp" else library.samplers.TPESampler
    study = library.create_study(directions=["minimize"] * len(task.best), sampler=kind(seed=seed))
    evaluate = Evaluator(task, seed)
    chance = random.Random(seed)
    for _ in range(history):
        params = draw(task.space, chance)
        space = {p.name: library.distributions.FloatDistribution(p.low, p.high) for p in task.space}
        study.add_trial(
            library.create_trial(params=params, distributions=space, values=evaluate(params))
        )
    for given in task.initial:
        study.enqueue_trial(given)

    def objective(trial: Any) -> Losses:
        losses = evaluate(suggest(task, trial))
        if evaluate.has_reached_goal:
            study.stop()
        return losses

    study.optimize(objective, n_trials=trials - history)
    return evaluate.trace


def run_cfo(task: Task, seed: int, trials: int) -> Trace:
    """FLAML's CFO on a table, told the values that make a trial cheap."""
    import flaml  # The other benchmarks that use this module do not install it.

    space = {
        p.name: flaml.tune.choice(list(p.values))
        if p.kind == "choice"
        else flaml.tune.randint(int(p.low), int(p.high) + 1)
        for p in task.space
    }
    searcher = flaml.CFO("loss", "min", space, task.cheapest, seed=seed, cost_attr="cost")
    evaluate = Evaluator(task, seed)
    # It often answers with nothing, in place of a set that it has tried.
    for number in map(str, range(20 * trials)):
        if params := searcher.suggest(number):
            result = {"loss": evaluate(params)[0], "cost": task.cost(params) if task.cost else 1}
            result |= {f"config/{name}": value for name, value in params.items()}
            searcher.on_trial_complete(number, result | {"config": params})
        if evaluate.has_reached_goal or len(evaluate.trace) == trials:
            break
    return evaluate.trace


def run_curves(task: Task, seed: int, steps: int, pruner: str = "hyperband") -> Trace:
    """TPE with the Hyperband or the median pruner, until `steps` steps of training are spent."""
    study = optuna.create_study(
        study_name=f"seed {seed}",  # It decides which bracket a trial joins.
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.MedianPruner()
        if pruner == "median"
        else optuna.pruners.HyperbandPruner(min_resource=1, max_resource=task.steps),
    )
    trace: Trace = []
    spent = 0
    while spent < steps:
        trial = study.ask()
        for step, loss in enumerate(task.evaluate(suggest(task, trial)), 1):
            spent += 1
            if not math.isfinite(loss):
                study.tell(trial, math.inf)
                break
            trial.report(loss, step)
            if step == task.steps:
                study.tell(trial, loss)
                trace.append((spent, [loss], loss))
            elif trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
    return trace
