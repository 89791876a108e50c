"""tunemq as it ships: durable commits, the sandbox and the watchdogs are all on.

Every rate and time includes starting and stopping the broker, Redis and the agent.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from . import workloads
from .workloads import DIGITS_TRIALS, EPOCHS, REDUCTION, SKLEARN

ASHA = {"method": "asha", "max_step": EPOCHS, "reduction": REDUCTION}
NETWORKS = {"n": {"int": [0, DIGITS_TRIALS - 1]}}
ANY_X = {"x": {"uniform": [0, 1]}}


def command_for(spec: dict[str, Any]) -> list[str]:
    Path("spec.json").write_text(json.dumps(spec))
    return [os.environ["TUNEMQ_BINARY"], "run", "spec.json", "--quiet"]


def run(spec: dict[str, Any]) -> None:
    subprocess.run(command_for(spec), check=True, stdout=subprocess.DEVNULL)


def fit(function: Any, **spec: Any) -> Any:
    import tunemq

    return tunemq.Tuner(function, minimize="loss", progress=False, **spec).fit()


def commands() -> float:
    Path("items").write_text("".join(f"{item}\n" for item in range(10_000)))
    return workloads.rate(10_000, lambda: run({"command": "/bin/true {f}", "each": {"f": "items"}}))


def scores() -> float:
    spec: dict[str, Any] = {"command": "/bin/echo loss={x}", "minimize": "loss", "params": ANY_X}
    return workloads.rate(4000, lambda: run(spec | {"search": "random", "trials": 4000}))


def functions(process: str, count: int) -> float:
    spec = {"params": ANY_X, "search": "random", "trials": count, "process": process}
    return workloads.rate(count, lambda: fit(lambda params: params["x"], **spec))


def functions_forked() -> float:
    return functions("fork", 1500)


def functions_reused() -> float:
    return functions("reuse", 6000)


def report(**spec: Any) -> float:
    def trial(_: object) -> float:
        import tunemq

        return workloads.median_milliseconds(500, lambda step: tunemq.report(step=step, loss=1.0))

    return float(fit(trial, params={"x": [0]}, **spec).best.score)


def report_between_rungs() -> float:
    return report()


def report_at_a_rung() -> float:
    return report(early_stopping={"method": "median", "max_step": 1000})


def suggest() -> float:
    def trial(_: object) -> float:
        import tunemq

        domain = tunemq.uniform(0, 1)
        return workloads.median_milliseconds(100, lambda n: tunemq.suggest(f"x{n}", domain))

    return float(fit(trial, trials=1).best.score)


def first_trial() -> float:
    start = time.time()
    run({"script": "date +%s.%N > started"})
    return float(Path("started").read_text()) - start


def idle_memory() -> float:
    with subprocess.Popen(command_for({"script": ": >started; exec sleep 60"})) as process:
        while not Path("started").exists():
            time.sleep(0.01)
        memory = workloads.memory_below(process.pid)
        process.terminate()
    return memory


def digits_function() -> float:
    def train(params: dict[str, int]) -> None:
        import tunemq

        for epoch, loss in enumerate(workloads.digits(params["n"]), 1):
            tunemq.report(step=epoch, loss=loss)

    fit(train, params=NETWORKS, search="grid", early_stopping=ASHA, preload=SKLEARN)
    return workloads.seconds_since_launch()


def digits_script() -> float:
    command = [sys.executable, workloads.__file__, "{n}"]
    spec: dict[str, Any] = {"command": command, "minimize": "loss", "search": "grid"}
    run(spec | {"params": NETWORKS, "early_stopping": ASHA, "preload": SKLEARN})
    return workloads.seconds_since_launch()
