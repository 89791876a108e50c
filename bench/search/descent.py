"""A task whose best learning rate falls over time: stochastic gradient descent on a quadratic.

A high rate makes progress early and leaves a floor of noise late. The state is the expected
square of each weight, so a population gains nothing from picking lucky runs.
"""

import random

from .tasks import Parameter

CURVATURES = [1 / i for i in range(1, 9)]
UPDATES_PER_STEP = 5


class Descent:
    steps = 100
    generation = 5

    def __init__(self, seed: int) -> None:
        self.space = [Parameter("rate", "real", 1e-4, 1, log=True)]
        self._noise = 10 ** random.Random(seed).uniform(-2, 0)

    def start(self) -> list[float]:
        return [1.0] * len(CURVATURES)

    def advance(self, state: list[float], rate: float) -> list[float]:
        for _ in range(UPDATES_PER_STEP):
            state = [
                (1 - rate * h) ** 2 * square + rate * rate * h * self._noise
                for h, square in zip(CURVATURES, state, strict=True)
            ]
        return state

    def loss(self, state: list[float]) -> float:
        return sum(h * square for h, square in zip(CURVATURES, state, strict=True)) / 2

    def best_fixed_loss(self) -> float:
        """Over rates 10% apart, across the whole range."""
        losses = []
        for index in range(97):
            state = self.start()
            for _ in range(self.steps):
                state = self.advance(state, 1.1**-index)
            losses.append(self.loss(state))
        return min(losses)
