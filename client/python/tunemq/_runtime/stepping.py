"""Runs a class with `setup`, `step`, `save` and `load` as one trial."""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tunemq._runtime.outcome import Metrics, split_result
from tunemq._runtime.reporter import Reporter

_STEP_FILE = ".tunemq-step"


class Stepper:
    """Calls `step` in a loop, reports each result, and saves checkpoints when they are due."""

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
        self._checkpoint_every = checkpoint_every
        self._checkpoint_at_end = checkpoint_at_end
        self._got_sigterm = False
        self._step = 0
        self._saved_step = 0

    def run(self, model: Any, params: dict[str, Any]) -> object:
        """Returns what `model.result()` does. Raises `TrialStopped` if it is cut short."""
        if hasattr(model, "setup"):
            model.setup(params)
        try:
            if (folder := self._reporter.context.checkpoint) is not None:
                model.load(folder)
                self._step = self._saved_step = int((folder / _STEP_FILE).read_text())
            with self._deferring_sigterm(hasattr(model, "save")):
                while self._steps is None or self._step < self._steps:
                    if self._run_step(model):
                        break
            return model.result() if hasattr(model, "result") else None
        finally:
            if hasattr(model, "cleanup"):
                model.cleanup()

    def _run_step(self, model: Any) -> bool:
        """Returns whether the training is complete."""
        outcome = model.step()
        self._step += 1
        metrics, _ = split_result(outcome, self._objectives)
        metrics.pop("done", None)
        done = isinstance(outcome, Mapping) and bool(outcome.get("done"))
        last = done or self._step == self._steps
        due = self._checkpoint_every is not None and self._step % self._checkpoint_every == 0
        verdict = self._report(model, metrics, save=due or (last and self._checkpoint_at_end))
        if last:
            return True
        if verdict == "continue" and not self._got_sigterm:
            return False
        if (verdict != "stop" or self._checkpoint_at_end) and self._saved_step < self._step:
            self._report(model, {}, save=True)
        budget = self._reporter.context.budget
        if verdict == "stop" and budget is not None and self._step >= budget:
            return True
        if verdict == "continue":
            # The SIGTERM was not the agent's. Die of it, since an exit with status 0 would count as
            # a completed trial.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        raise self._reporter.stop()

    def _report(self, model: Any, metrics: Metrics, save: bool) -> str:
        if not save or not hasattr(model, "save"):
            return self._reporter.send(self._step, metrics)
        from pathlib import Path

        with tempfile.TemporaryDirectory(prefix="checkpoint-") as folder:
            model.save(Path(folder))
            Path(folder, _STEP_FILE).write_text(str(self._step))
            self._saved_step = self._step
            return self._reporter.send(self._step, metrics, folder)

    @contextlib.contextmanager
    def _deferring_sigterm(self, can_save: bool) -> Iterator[None]:
        """An agent that shuts down sends SIGTERM. The trial then ends its step, and saves."""
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not can_save or not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            yield
            return
        signal.signal(signal.SIGTERM, self._note_sigterm)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _note_sigterm(self, number: int, frame: object) -> None:
        self._got_sigterm = True


def _reset_sigterm_in_child() -> None:
    """Restores SIGTERM in a fork, since a process pool relies on it to end its workers."""
    if isinstance(getattr(signal.getsignal(signal.SIGTERM), "__self__", None), Stepper):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


os.register_at_fork(after_in_child=_reset_sigterm_in_child)
