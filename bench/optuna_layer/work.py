"""An objective that holds Python's interpreter lock. Trials import this, and no more."""

import optuna


def add_up(count: int) -> int:
    return sum(number * number % 7 for number in range(count))


def objective(trial: optuna.Trial, count: int) -> float:
    return trial.suggest_float("x", -1, 1) ** 2 * add_up(count)
