"""Runs a class with `setup`, `step`, `save` and `load` as one trial."""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tunemq._outcome import Metrics, split_result
from tunemq._trial import Reporter, TrialStopped

_STEP_FILE = ".tunemq-step"


class Stepper:
    def __init__(
        self,
        reporter: Reporter,
        objectives: Sequence[str],
        steps: int | None = None,
        checkpoint_every: int | None = None,
        checkpoint_at_end: bool = False,
    ) -> None:
        self._reporter = reporter
        self._objectives = objectives
        self._steps = steps
        self._every = checkpoint_every
        self._at_end = checkpoint_at_end
        self._terminated = False
        self._step = 0
        self._saved = 0

    def run(self, model: Any, params: dict[str, Any]) -> object:
        """Returns what `model.result()` does. Raises `TrialStopped` if it is cut short."""
        if hasattr(model, "setup"):
            model.setup(params)
        try:
            if (folder := self._reporter.context.checkpoint) is not None:
                model.load(folder)
                self._step = self._saved = int((folder / _STEP_FILE).read_text())
            with self._finishing_the_step_on_sigterm(hasattr(model, "save")):
                while self._steps is None or self._step < self._steps:
                    if self._advance(model):
                        break
            return model.result() if hasattr(model, "result") else None
        finally:
            if hasattr(model, "cleanup"):
                model.cleanup()

    def _advance(self, model: Any) -> bool:
        """Returns whether the training is complete."""
        outcome = model.step()
        self._step += 1
        metrics, _ = split_result(outcome, self._objectives)
        metrics.pop("done", None)
        done = isinstance(outcome, Mapping) and bool(outcome.get("done"))
        last = done or self._step == self._steps
        due = self._every is not None and self._step % self._every == 0
        verdict = self._report(model, metrics, save=due or (last and self._at_end))
        if last:
            return True
        if verdict == "continue" and not self._terminated:
            return False
        if (verdict != "stop" or self._at_end) and self._saved < self._step:
            self._report(model, {}, save=True)
        budget = self._reporter.context.budget
        if verdict == "stop" and budget is not None and self._step >= budget:
            return True
        if verdict == "continue":
            # Not the agent's signal, so an exit with status 0 would count as a completed trial.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        raise TrialStopped(0)

    def _report(self, model: Any, metrics: Metrics, save: bool) -> str:
        if not save or not hasattr(model, "save"):
            return self._reporter.send(self._step, metrics)
        from pathlib import Path

        with tempfile.TemporaryDirectory(prefix="checkpoint-") as folder:
            model.save(Path(folder))
            Path(folder, _STEP_FILE).write_text(str(self._step))
            self._saved = self._step
            return self._reporter.send(self._step, metrics, folder)

    @contextlib.contextmanager
    def _finishing_the_step_on_sigterm(self, can_save: bool) -> Iterator[None]:
        """An agent that leaves sends SIGTERM, and its grace is the time to save a checkpoint."""
        if not can_save or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            yield
            return
        signal.signal(signal.SIGTERM, self._note_sigterm)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _note_sigterm(self, number: int, frame: object) -> None:
        self._terminated = True


def _let_sigterm_end_this_child() -> None:
    """A pool ends its workers with SIGTERM, and would wait for ever on one that only noted it."""
    if isinstance(getattr(signal.getsignal(signal.SIGTERM), "__self__", None), Stepper):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


os.register_at_fork(after_in_child=_let_sigterm_end_this_child)
