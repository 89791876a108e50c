"""What code inside a trial calls. It works in a function and in a script alike."""

from __future__ import annotations

import json
import os
import stat
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsFloat

from tunemq._outcome import STATE_FILE, Metrics, as_metrics, open_checkpoint, save_object

if TYPE_CHECKING:
    from pathlib import Path

_to_json = json.JSONEncoder(ensure_ascii=False).encode


class TrialStopped(SystemExit):
    """Raised by `report` in a trial that is stopped or paused. It is an exit with status 0."""


class TrialContext:
    """The facts of the running trial. Outside tunemq they are those of a first, plain trial."""

    def __init__(self) -> None:
        variable = os.environ.get
        self.experiment: str | None = variable("TUNEMQ_EXPERIMENT")
        self.number = int(variable("TUNEMQ_TRIAL", 0))
        self.attempt = int(variable("TUNEMQ_ATTEMPT", 1))
        self.seed = int(variable("TUNEMQ_SEED", 0))
        self.rank = int(variable("RANK", 0))
        self.params: dict[str, Any] = json.loads(variable("TUNEMQ_PARAMS", "{}"))
        """As they are stored: flat, with dotted names and labels."""
        self.budget: float | None = json.loads(variable("TUNEMQ_BUDGET", "null"))
        """The step to train up to."""
        self._folder = variable("TUNEMQ_TRIAL_DIR", ".")
        self._checkpoint = variable("TUNEMQ_CHECKPOINT")

    @property
    def folder(self) -> Path:
        """What is left in it becomes the trial's artifacts."""
        from pathlib import Path

        return Path(self._folder)

    @property
    def checkpoint(self) -> Path | None:
        """The folder to resume from."""
        from pathlib import Path

        return Path(self._checkpoint) if self._checkpoint else None


class Reporter:
    """One trial's end of the report socket."""

    def __init__(self) -> None:
        self.context = TrialContext()
        self.reports = 0
        self._socket = _find_socket()
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._step: float | None = None
        self._at_budget: set[str] | None = None

    @property
    def connected(self) -> bool:
        # A forked child could take an answer that was meant for its parent.
        return self._socket is not None and os.getpid() == self._owner

    def report(self, step: float | None, metrics: Metrics, checkpoint: object) -> None:
        if self._at_budget is not None and self._is_later(step, metrics, self._at_budget):
            raise TrialStopped(0)
        verdict = self.send(step, metrics, checkpoint)
        if verdict == "continue":
            return
        if verdict == "pause" or not self._may_be_at_budget():
            raise TrialStopped(0)
        # A full training ends by itself, so that it can go on to return or save its model.
        self._at_budget = set(metrics)

    def send(
        self, step: float | None, metrics: Metrics, checkpoint: object = None, done: bool = False
    ) -> str:
        """Returns the verdict."""
        if not self.connected:
            words = [] if step is None else [f"step={step:.15g}"]
            print(*words, *(f"{name}={value!r}" for name, value in metrics.items()), flush=True)
            return "continue"
        self.reports += bool(metrics)
        self._step = self._step if step is None else step
        message: dict[str, object] = {"step": step, "metrics": metrics, "done": done}
        if checkpoint is None:
            return self._exchange(message)
        if isinstance(checkpoint, (str, os.PathLike)):
            return self._exchange(message | {"checkpoint": os.path.abspath(checkpoint)})
        import tempfile

        with tempfile.TemporaryDirectory(prefix="checkpoint-") as folder:
            save_object(checkpoint, os.path.join(folder, STATE_FILE))
            return self._exchange(message | {"checkpoint": folder})

    @staticmethod
    def encode(message: Mapping[str, object]) -> bytes:
        return _to_json(message).encode(errors="replace") + b"\n"

    def write(self, message: Mapping[str, object]) -> None:
        assert self._socket is not None
        line = self.encode(message)
        while line:
            line = line[os.write(self._socket, line) :]

    def _exchange(self, message: Mapping[str, object]) -> str:
        assert self._socket is not None
        with self._lock:
            self.write(message)
            if message["done"] and "checkpoint" not in message:
                return "stop"  # No verdict can change a final result.
            answer = b""
            while not answer.endswith(b"\n"):
                if not (more := os.read(self._socket, 16)):
                    raise ConnectionError("the trial's agent is gone")
                answer += more
        return answer.decode().strip()

    def _may_be_at_budget(self) -> bool:
        if (budget := self.context.budget) is None:
            return False
        if self._step is not None:
            return self._step >= budget
        # The agent counts these steps, from a checkpoint's step that only it knows.
        return self.reports >= budget or self.context.checkpoint is not None

    def _is_later(self, step: float | None, metrics: Metrics, names: set[str]) -> bool:
        if self._step is None:
            return step is not None or not names.isdisjoint(metrics)
        return step is not None and step > self._step


def _find_socket() -> int | None:
    """A trial's own children may inherit the variable without the descriptor."""
    try:
        descriptor = int(os.environ["TUNEMQ_FD"])
        return descriptor if stat.S_ISSOCK(os.fstat(descriptor).st_mode) else None
    except (KeyError, OSError, ValueError):
        return None


_reporter: Reporter | None = None


def begin_trial() -> Reporter:
    global _reporter
    _reporter = Reporter()
    return _reporter


def _current() -> Reporter:
    # A warm process runs its imports before it has a trial, and those may have asked.
    if _reporter is None or _reporter.context._folder != os.environ.get("TUNEMQ_TRIAL_DIR", "."):
        return begin_trial()
    return _reporter


def context() -> TrialContext:
    """The running trial's number, seed, budget, folder and checkpoint."""
    return _current().context


def report(
    metrics: Mapping[str, SupportsFloat] | None = None,
    /,
    *,
    step: SupportsFloat | None = None,
    checkpoint: object = None,
    **more: SupportsFloat,
) -> None:
    """Reports metrics, as keywords or as a dict. Outside tunemq it prints them.

    Steps count from 1. `checkpoint` is the path of a folder, or any other object, which is
    pickled; either is copied before this returns. Raises `TrialStopped` if the trial is to end.
    """
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError("report needs a name for each number, as in report(loss=0.3)")
    numbers = as_metrics({**(metrics or {}), **more, **({} if step is None else {"step": step})})
    _current().report(numbers.pop("step", None), numbers, checkpoint)


def load_checkpoint(default: Any = None) -> Any:
    """What `report` was last given as `checkpoint`: the object, or a `Path` for a folder.

    Returns `default` unless this trial is being resumed.
    """
    folder = context().checkpoint
    return default if folder is None else open_checkpoint(folder)
