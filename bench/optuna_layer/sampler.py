"""`tunemq.optuna.Sampler` in Optuna's own loop: what it finds, and what time it takes."""

import dataclasses
import functools
import subprocess
import sys
import time
from collections.abc import Callable

import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from tunemq.optuna import Sampler

from bench.search import peer
from bench.search.comparisons import marked
from bench.search.functions import FUNCTIONS
from bench.search.ours import Driver
from bench.search.report import Estimate, table
from bench.search.tasks import Evaluator, Task, Tasks, Trace, regret

MakeSampler = Callable[..., BaseSampler]

TIMED_FUNCTIONS = ("branin_2", "hartmann_6", "sphere_20")
FIRST_TRIAL = """
import time, optuna
optuna.logging.set_verbosity(optuna.logging.ERROR)
start = time.perf_counter()
from {} import {} as Sampler
study = optuna.create_study(sampler=Sampler())
study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=1)
print(time.perf_counter() - start)
"""


def search(make: MakeSampler, task: Task, seed: int, trials: int) -> Trace:
    evaluate = Evaluator(task, seed)
    study = optuna.create_study(sampler=make(seed=seed))
    study.optimize(lambda trial: evaluate(peer.suggest(task, trial)), n_trials=trials)
    return evaluate.trace


def regrets(suite: Tasks, seeds: int, trials: int) -> str:
    """Optuna gets twice the trials. Bold marks more regret than it has then."""
    rows: list[list[object]] = []
    for name, make_task in suite.items():
        task = make_task(0)  # A table is the same for every seed.
        theirs = [search(TPESampler, task, seed, 2 * trials) for seed in range(seeds)]
        ours = [search(Sampler, task, seed, trials) for seed in range(seeds)]
        early, bar, found = (
            Estimate.of(regret(task, trace, budget) for trace in traces)
            for traces, budget in [(theirs, trials), (theirs, 2 * trials), (ours, trials)]
        )
        rows.append([name, early, bar, marked(found, bar)])
    return table(["Table", f"Optuna, {trials}", f"Optuna, {2 * trials}", f"tunemq, {trials}"], rows)


def cost_per_trial(driver: Driver, repeats: int, trials: int) -> str:
    """What the layer adds is its time, less that of Optuna's loop and of the searcher alone."""
    ways: dict[str, Callable[[Task, int, int], Trace]] = {
        "Optuna's TPE": functools.partial(search, TPESampler),
        "tunemq's sampler": functools.partial(search, Sampler),
        "Optuna's loop, drawing at random": functools.partial(search, RandomSampler),
        "The searcher alone": functools.partial(driver.run_trials, method="auto"),
    }
    search(Sampler, FUNCTIONS[TIMED_FUNCTIONS[0]](0), 0, 1)  # The start has a table of its own.
    rows = []
    for name in TIMED_FUNCTIONS:
        timings = []
        for seed in range(repeats):
            task = dataclasses.replace(FUNCTIONS[name](seed), asks=True)
            theirs, ours, loop, searcher = (
                milliseconds_per_trial(run, task, seed, trials) for run in ways.values()
            )
            timings.append([theirs, ours, loop, searcher, ours - loop - searcher])
        rows.append([name, *map(Estimate.of, zip(*timings, strict=True))])
    return table(["Milliseconds a trial", *ways, "Added by the layer"], rows)


def milliseconds_per_trial(
    run: Callable[[Task, int, int], Trace], task: Task, seed: int, trials: int
) -> float:
    start = time.perf_counter()
    run(task, seed, trials)
    return 1000 * (time.perf_counter() - start) / trials


def cost_at_start(repeats: int) -> str:
    """From when a new Python has imported Optuna, to the end of its first trial."""
    timings = []
    for _ in range(repeats):
        theirs, ours = (
            float(subprocess.check_output([sys.executable, "-c", FIRST_TRIAL.format(*sampler)]))
            for sampler in [("optuna.samplers", "TPESampler"), ("tunemq.optuna", "Sampler")]
        )
        timings.append([theirs, ours, ours - theirs])
    row = ["To the end of the first trial", *map(Estimate.of, zip(*timings, strict=True))]
    return table(["Seconds", "Optuna's TPE", "tunemq's sampler", "Added"], [row])
