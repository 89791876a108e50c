"""What the capture knows of the running trial: how far it has trained, and whether it must stop.

A fit is one call of a framework's training loop. The step of a report is the number of epochs that
all fits of the trial have trained so far.
"""

from __future__ import annotations

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from . import channel, settings

State = TypeVar("State")

# The frameworks whose hooks have failed in this process. They report no more.
failed_sources: set[str] = set()


class Fit:
    def __init__(self, first_epoch: float, first_step: float, is_ending: Callable[[], Any]) -> None:
        self.first_step = max(first_step, first_epoch)
        # A second fit may count its epochs from 0 again, whereas steps go on.
        self.offset = self.first_step - first_epoch
        self.is_ending = is_ending
        self.running = True


class Trial:
    def __init__(self) -> None:
        self.socket_id = channel.socket_id()
        self.budget = float(os.environ.get("TUNEMQ_BUDGET", math.inf))
        self.step = 0.0
        self.fit: Fit | None = None
        # The step whose report was answered with `stop` or `pause`.
        self.stopped_at: float | None = None
        self._states: dict[type, Any] = {}
        self._fits = 0
        self._mutes = 0
        self._source_of: dict[str, str] = {}
        # The first score that was evaluated outside a fit, by the number of fits and the step.
        self._evaluations: dict[tuple[int, float], float] = {}

    @property
    def must_stop(self) -> bool:
        return self.stopped_at is not None

    @property
    def in_fit(self) -> bool:
        return self.fit is not None and self.fit.running

    @property
    def is_muted(self) -> bool:
        return self._mutes > 0

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """For calls that look like training or logging to the hooks, and are not."""
        self._mutes += 1
        try:
            yield
        finally:
            self._mutes -= 1

    def state_of(self, kind: type[State]) -> State:
        """This trial's instance of `kind`, made at first use. Adapters keep their state in it."""
        if kind not in self._states:
            self._states[kind] = kind()
        state: State = self._states[kind]
        return state

    def announce(self, source: str) -> None:
        """Makes the agent hold printed values back, since exact ones may follow."""
        if not _may_report(source):
            return
        is_cut_off = self.socket_id and channel.is_rank_zero() and channel.find_socket() is None
        if is_cut_off and not settings.AUTOMATIC:
            failed_sources.add(source)
            print(
                f"tunemq: Capture from {source} is off in this process, because what started it "
                "has closed the report socket, descriptor 3.",
                file=sys.stderr,
            )
        channel.exchange({"source": source})

    def begin_fit(self, source: str, first_epoch: float, is_ending: Callable[[], Any]) -> None:
        """Records the start of a fit. `first_epoch` is above 0 if the fit resumes an earlier one.

        `is_ending` tells whether the framework will end the fit at the present step by itself.
        """
        self._fits += 1
        if self._fits == 1 and first_epoch == 0 and settings.resume_point()[0] > 0:
            give_hint(
                "resumed_from_epoch_zero",
                "It was resumed from its folder, but its epochs start again at 0, and so do its "
                "steps. If it has loaded a model, tell the framework the epoch too, as with "
                "Keras's initial_epoch.",
            )
        self.fit = Fit(first_epoch, self.step, is_ending)
        self.step = self.fit.first_step
        self.announce(source)

    def end_fit(self) -> None:
        if self.fit is not None:
            self.fit.running = False

    def advance(self, epochs: float) -> None:
        """Notes that the running fit has trained so many epochs, by its framework's count."""
        if self.fit is not None:
            self.step = self.fit.offset + epochs

    def report_values(self, source: str, values: Mapping[Any, Any]) -> None:
        """Reports a training framework's metrics at the present step."""
        metrics = settings.select_metrics(values, not settings.AUTOMATIC)
        self.report(source, self.step, metrics)
        if not self.in_fit and settings.objective() in metrics:
            self._compare_evaluations(metrics[settings.objective()])

    def _compare_evaluations(self, score: float) -> None:
        """Two evaluations of one model that differ were most likely made on different data."""
        earlier = self._evaluations.setdefault((self._fits, self.step), score)
        if abs(score - earlier) > 0:
            give_hint(
                "evaluated_twice",
                f"'{settings.objective()}' was evaluated more than once after training, as "
                f"{earlier:.6g} and then as {score:.6g}, and the last one counts. If that is on "
                "other data, evaluate the data to tune on last.",
            )

    def report(self, source: str, step: float, metrics: Mapping[str, float], **marks: bool) -> None:
        """`marks` are further keys of the report, which say where its step came from."""
        if not _may_report(source) or (self.stopped_at is not None and step > self.stopped_at):
            return
        # Lightning passes its metrics on to W&B, for example, so a value can come twice.
        metrics = {
            name: value
            for name, value in metrics.items()
            if self._source_of.setdefault(name, source) == source
        }
        if not metrics:
            return
        message: dict[str, object] = {"source": source, "step": step, "metrics": metrics, **marks}
        if self._is_last_step():
            message["last"] = True
        verdict = channel.exchange(message)
        # At `max_step` the answer is `stop` too, but there a program is left to end by itself.
        if verdict == "pause" or (verdict == "stop" and step < self.budget):
            self.stopped_at = step

    def _is_last_step(self) -> bool:
        if self.fit is None or self.must_stop:
            return False
        # Some scripts call `fit` for one epoch at a time, in a loop of their own.
        if self._fits > 2 and self.step - self.fit.first_step <= 1:
            return False
        return not self.fit.running or bool(self.fit.is_ending())


def give_hint(kind: str, text: str) -> None:
    """The experiment shows the first hint of each kind."""
    channel.exchange({"notice": {"kind": kind, "text": text}})


def hint_at_best_score(reason: str) -> None:
    """For a script that goes by its best value, although the spec scores the last."""
    if not settings.SCORES_BEST:
        give_hint(
            "script_keeps_best",
            f"{reason}, but a trial's score is its last '{settings.objective()}'. To score the "
            "best one, set `score: best`.",
        )


def _may_report(source: str) -> bool:
    return source not in failed_sources and bool(settings.METRICS or not settings.AUTOMATIC)


_trial: Trial | None = None


def current_trial() -> Trial:
    """The running trial. It is replaced when a reused process starts its next trial."""
    global _trial
    if _trial is None or _trial.socket_id != channel.socket_id():
        _trial = Trial()
    return _trial
