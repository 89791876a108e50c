"""Schedules for a learning rate: its factor, by the share of the training that is done."""

import math


def linear_decay(progress: float) -> float:
    return 1 - progress


def late_drop(progress: float) -> float:
    return 1 if progress < 0.8 else 0.05


def step_decay(progress: float) -> float:
    return 1 if progress < 0.6 else 0.1 if progress < 0.85 else 0.01


def cosine_decay(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def one_cycle(progress: float) -> float:
    return 0.02 + min(progress / 0.3, (1 - progress) / 0.7)


def warm_restarts(progress: float) -> float:
    return cosine_decay(2 * progress % 1)


def constant(_progress: float) -> float:
    return 1
