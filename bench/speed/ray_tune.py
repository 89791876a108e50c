"""Ray Tune with reused actors, no dashboard and no loggers. Its rate leaves out its start."""

import os
import time
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from . import workloads
from .workloads import DIGITS_TRIALS, EPOCHS, REDUCTION, SLOTS

WARM_UP_TRIALS = 50


def start() -> None:
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    ray.init(num_cpus=SLOTS, include_dashboard=False, log_to_driver=False)


def fit(function: Any, space: dict[str, Any], **options: Any) -> Any:
    return tune.Tuner(
        function,
        param_space=space,
        tune_config=tune.TuneConfig(metric="loss", mode="min", reuse_actors=True, **options),
        run_config=tune.RunConfig(verbose=0, storage_path=os.getcwd()),
    ).fit()


def best_loss(function: Any, space: dict[str, Any], **options: Any) -> float:
    return float(fit(function, space, **options).get_best_result().metrics["loss"])


def functions() -> float:
    """The steady rate: between the trials' own clocks, once the actors have started."""
    start()
    results = fit(
        lambda params: {"loss": params["x"], "ran_at": time.time()},
        {"x": tune.uniform(0, 1)},
        num_samples=WARM_UP_TRIALS + 300,
    )
    times = sorted(result.metrics["ran_at"] for result in results)[WARM_UP_TRIALS:]
    return float((len(times) - 1) / (times[-1] - times[0]))


def report() -> float:
    def trial(_: object) -> dict[str, float]:
        return {"loss": workloads.median_milliseconds(200, lambda _: tune.report({"loss": 1e9}))}

    start()
    return best_loss(trial, {})


def first_trial() -> float:
    start()
    return best_loss(lambda _: {"loss": workloads.seconds_since_launch()}, {})


def idle_memory() -> float:
    start()
    time.sleep(2)  # Its workers start in the background.
    return workloads.memory_below(os.getpid())


def digits() -> float:
    def train(params: dict[str, int]) -> None:
        for loss in workloads.digits(params["n"]):
            tune.report({"loss": loss})

    start()
    scheduler = ASHAScheduler(max_t=EPOCHS, reduction_factor=REDUCTION)
    best_loss(train, {"n": tune.grid_search(list(range(DIGITS_TRIALS)))}, scheduler=scheduler)
    return workloads.seconds_since_launch()
