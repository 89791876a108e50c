"""Reinforcement learning, whose early scores say little: REINFORCE balances a pole on a cart."""

from typing import Any

import numpy as np

Array = Any

MOVES = 150
TICK = 0.02
# An episode ends once the cart or the pole is this far out.
TRACK = 2.4
TILT = 0.21


def moved(state: Array, pushes_right: Array) -> Array:
    """The system of Barto, Sutton and Anderson (1983). Each row is the state of one episode."""
    cart, pole, half_length, gravity = 1.0, 0.1, 0.5, 9.8
    _, speed, angle, spin = state.T
    sine, cosine = np.sin(angle), np.cos(angle)
    push = (np.where(pushes_right, 10, -10) + pole * half_length * spin**2 * sine) / (cart + pole)
    inertia = half_length * (4 / 3 - pole * cosine**2 / (cart + pole))
    turn = (gravity * sine - cosine * push) / inertia
    pull = push - pole * half_length * turn * cosine / (cart + pole)
    return state + TICK * np.stack([speed, pull, spin, turn], axis=1)


def play(weights: list[Array], episodes: int, chance: np.random.Generator) -> list[Array]:
    """By move and episode: the state, the action less its chance, and whether it still went on."""
    state = chance.uniform(-0.05, 0.05, (episodes, 4))
    goes_on = np.ones(episodes, dtype=bool)
    moves: list[tuple[Array, Array, Array]] = []
    while goes_on.any() and len(moves) < MOVES:
        leaning = (1 + np.tanh(np.tanh(state @ weights[0]) @ weights[1] / 2)) / 2
        pushes_right = chance.random(episodes) < leaning
        moves.append((state, pushes_right - leaning, goes_on))
        state = moved(state, pushes_right)
        goes_on = goes_on & (abs(state[:, 0]) < TRACK) & (abs(state[:, 2]) < TILT)
    return [np.array(column) for column in zip(*moves, strict=True)]


def train(steps: int, params: dict[str, float]) -> list[float]:
    """After each update, the share of the moves that a running mean of the episodes fell short."""
    chance = np.random.default_rng(0)
    width, episodes = round(params["width"]), round(params["episodes"])
    weights = [chance.standard_normal((4, width)), np.zeros(width)]
    curve = []
    running = 0.0
    for _ in range(steps):
        states, surprises, goes_on = play(weights, episodes, chance)
        lasted = goes_on.sum(axis=0)
        left = lasted - np.arange(len(goes_on))[:, None]
        returns = 1 - (1 - 1 / params["horizon"]) ** left[goes_on]
        credit = surprises[goes_on] * (returns - returns.mean()) / (returns.std() + 1e-9)
        hidden = np.tanh(states[goes_on] @ weights[0])
        inner = states[goes_on].T @ (np.outer(credit, weights[1]) * (1 - hidden**2))
        for layer, slope in zip(weights, [inner, hidden.T @ credit], strict=True):
            layer[:] += params["rate"] * slope / episodes
        running += 0.2 * (lasted.mean() / MOVES - running)
        curve.append(1 - running)
    return curve
