"""`n_jobs=2` as tunemq's processes and as Optuna's threads, with all that it takes to start."""

import functools
import tempfile
import time
import timeit
from typing import Any

import optuna
import tunemq.optuna

from bench.search.report import Estimate, table

from . import work

TRIAL_SECONDS = (0.1, 1)
_CALIBRATION_COUNT = 1_000_000


def seconds_of(study: optuna.Study, count: int, trials: int, **keywords: Any) -> float:
    start = time.perf_counter()
    study.optimize(functools.partial(work.objective, count=count), trials, n_jobs=2, **keywords)
    seconds = time.perf_counter() - start
    if len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE])) != trials:
        raise SystemExit("a trial has failed, so the time means nothing")
    return seconds


def two_jobs(seconds: float, repeats: int) -> str:
    calibration = timeit.repeat(lambda: work.add_up(_CALIBRATION_COUNT), number=1)
    rows = []
    for length in TRIAL_SECONDS:
        count = round(_CALIBRATION_COUNT * length / min(calibration))
        trials = 2 * max(1, round(seconds / length / 2))
        timings = []
        for _ in range(repeats):
            threads = seconds_of(optuna.create_study(), count, trials)
            with tempfile.TemporaryDirectory() as folder:
                processes = seconds_of(tunemq.optuna.create_study(), count, trials, dir=folder)
            timings.append([threads, processes, threads / processes])
        rows.append([f"{trials} of {length} s", *map(Estimate.of, zip(*timings, strict=True))])
    return table(["Trials", "Optuna's threads, s", "tunemq's processes, s", "Times as fast"], rows)
