"""What one suggestion costs in processor time, with 10 real parameters, called from Python."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..search import peer
from ..search.functions import reals, sphere
from ..search.ours import Driver
from ..search.tasks import Losses, Params, Task

DRIVER = Path(__file__).resolve().parents[2] / "build/bench/search/libsearch_driver.so"
TIMED = 20


def milliseconds(run: Callable[[Task, int], object], history: int) -> float:
    """From one evaluation to the next, after `history` random trials."""
    times = []

    def evaluate(params: Params) -> Losses:
        times.append(time.process_time())
        return [sphere([x - 0.3 for x in params.values()])]

    run(Task(reals(10), evaluate, [0], [1]), history + TIMED + 1)
    return 1000 * statistics.median(
        times[i + 1] - times[i] for i in range(history, history + TIMED)
    )


def ours(method: str, history: int) -> float:
    driver = Driver(DRIVER)
    return milliseconds(lambda task, n: driver.run_trials(task, 0, n, method, 1, history), history)


def theirs(method: str, history: int) -> float:
    return milliseconds(lambda task, n: peer.run_trials(task, 0, n, method, history), history)


our_tpe, our_gp = partial(ours, "tpe"), partial(ours, "gp")
rustuna, optuna = partial(theirs, "rustuna"), partial(theirs, "tpe")
