"""A search method of your own: a (1+1) evolution strategy that keeps several trials in flight."""

import random

import tunemq

LOW, HIGH = -5.0, 5.0


class HillClimber:
    def __init__(self, names: list[str], seed: int) -> None:
        self.random = random.Random(seed)
        self.centre = dict.fromkeys(names, 0.0)
        self.score = float("inf")
        self.spread = 2.0

    def suggest(self) -> dict[str, float] | None:
        if self.spread < 1e-3:
            return None
        return {
            name: min(max(self.random.gauss(value, self.spread), LOW), HIGH)
            for name, value in self.centre.items()
        }

    def observe(self, trial: tunemq.Trial) -> None:
        if trial.state == "completed" and trial.score is not None and trial.score < self.score:
            self.centre, self.score = trial.params, trial.score
            self.spread *= 1.3
        else:
            self.spread *= 0.93


def bowl(params: dict[str, float]) -> float:
    return (params["x"] - 2) ** 2 + 3 * (params["y"] + 1) ** 2


if __name__ == "__main__":
    results = tunemq.Tuner(
        bowl,
        params={"x": tunemq.uniform(LOW, HIGH), "y": tunemq.uniform(LOW, HIGH)},
        minimize="height",
        search=HillClimber(["x", "y"], seed=1),
        trials=80,
        concurrency=4,
    ).fit()
    print(results.best.params, results.best.score)
