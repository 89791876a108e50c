"""Turns the values that a script sends to a logger, W&B or TensorBoard, into reports.

A logger knows nothing of epochs, and has no way to stop a training.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

from . import settings
from .trial import current_trial


class TrialStopped(SystemExit):
    """Ends a stopped or paused trial with status 0, through its `finally` and `with` blocks."""


class ScalarLog:
    """One trial's values. Each logger derives a class that sets `source`."""

    source: str

    def __init__(self) -> None:
        self._times_logged: Counter[str] = Counter()
        self._row_of: dict[str, object] = {}
        self._resumed_at, self._is_shifted = settings.resume_point()
        self._score_step = 0.0
        self._has_exited = False

    def log(self, values: Mapping[Any, Any], given_step: Any, row: object) -> None:
        """Reports the values of one call to the logger.

        Without `given_step`, the step is the number of times that the objective was logged. Calls
        with an equal `row` count as one.
        """
        # Scripts log at every batch, so only a call with a metric of the spec is a report.
        named = settings.select_metrics(values, everything=not settings.METRICS)
        if not named:
            return
        for name in named:
            self._times_logged[name] += self._row_of.get(name) != row
            self._row_of[name] = row
        given = settings.as_number(given_step)
        if given is not None and 0 <= given < float("inf"):
            # As with printed steps, a script that counts from 0 is shifted by one.
            self._is_shifted |= given == 0 and not self._score_step
            step, marks = given + self._is_shifted, {"shifted": self._is_shifted}
        else:
            step, marks = self._resumed_at + self._count_steps(named), {"counted": True}
        if settings.objective() in named:
            self._score_step = step
        metrics = named if settings.AUTOMATIC else settings.select_metrics(values, everything=True)
        current_trial().report(self.source, step, metrics, **marks)
        self._exit_if_stopped(step)

    def log_summary(self, values: Mapping[Any, Any]) -> None:
        """Reports a run's summary values, at its latest step."""
        trial = current_trial()
        metrics = settings.select_metrics(values, everything=not settings.AUTOMATIC)
        trial.report(self.source, self._score_step or trial.step or self._resumed_at or 1, metrics)

    def _count_steps(self, named: Mapping[str, float]) -> int:
        scores = self._times_logged[settings.objective()]
        if settings.objective() in named:
            return scores
        # Another metric belongs to the latest score's step, unless it was logged more often than
        # the score. Then it belongs to the next step.
        is_ahead = any(self._times_logged[name] > scores for name in named)
        return scores + is_ahead

    def _exit_if_stopped(self, step: float) -> None:
        trial = current_trial()
        # Do not exit during a fit, which its adapter stops more cleanly, nor from another thread
        # than the main one, where SystemExit would end only that thread.
        if trial.stopped_at is None or trial.in_fit or self._has_exited:
            return
        if threading.current_thread() is not threading.main_thread():
            return
        # A script that has reached its budget may be about to save and end by itself.
        if trial.stopped_at >= trial.budget and step <= trial.stopped_at:
            return
        self._has_exited = True
        raise TrialStopped(0)
