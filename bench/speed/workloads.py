"""The work that every contender is given."""

import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

SLOTS = 2
DIGITS_TRIALS = 30
EPOCHS = 27
REDUCTION = 3
SKLEARN = ["sklearn.datasets", "sklearn.metrics", "sklearn.neural_network"]


def digits(number: int) -> Iterator[float]:
    """The validation loss after each epoch. All contenders get the same 30 networks, by number."""
    from sklearn.datasets import load_digits
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    chance = random.Random(number)
    images, labels = load_digits(return_X_y=True)
    model = MLPClassifier(
        hidden_layer_sizes=(chance.choice([32, 64, 128]),),
        learning_rate_init=10 ** chance.uniform(-4, -1),
        batch_size=64,
        random_state=0,
    )
    for _ in range(EPOCHS):
        model.partial_fit(images[:1400] / 16, labels[:1400], classes=range(10))
        yield float(log_loss(labels[1400:], model.predict_proba(images[1400:] / 16)))


def rate(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def median_milliseconds(count: int, call: Callable[[int], object]) -> float:
    times = []
    for step in range(1, count + 1):
        start = time.perf_counter()
        call(step)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def seconds_since_launch() -> float:
    """Since the runner started this contender's process."""
    return time.time() - float(os.environ["BENCH_LAUNCHED"])


def memory_below(pid: int) -> float:
    """The PSS in MiB of a process and all its descendants."""
    proc = Path(f"/proc/{pid}")
    own = (proc / "smaps_rollup").read_text().partition("Pss:")[2].split()
    children = [
        child for file in proc.glob("task/*/children") for child in file.read_text().split()
    ]
    return int(own[0] if own else 0) / 1024 + sum(memory_below(int(child)) for child in children)


if __name__ == "__main__":
    for epoch, loss in enumerate(digits(int(sys.argv[1])), 1):
        print(f"epoch={epoch} loss={loss}")
