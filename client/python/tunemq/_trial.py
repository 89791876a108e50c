"""What code inside a trial calls. It works in a function and in a script alike."""

from __future__ import annotations

import contextlib
import json
import os
import stat
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, SupportsFloat

from tunemq._outcome import STATE_FILE, Metrics, as_metrics, open_checkpoint, save_object

if TYPE_CHECKING:
    from pathlib import Path

NestedMetrics = Mapping[str, "SupportsFloat | NestedMetrics"]

_to_json = json.JSONEncoder(ensure_ascii=False).encode

# A function that goes on past `max_step` gets this long to return its value, or as long as it has
# run so far if that is longer. There must be a limit, because its loop may never end by itself.
_LEAST_SECONDS_TO_RETURN = 5.0


class TrialStopped(SystemExit):
    """Raised by `report` in a trial that is stopped or paused. It is an exit with status 0."""


class TrialContext:
    """Describes the running trial. Outside tunemq it has defaults: trial 0, with no parameters."""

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
        self.may_return_value = False
        """Whether stopping the trial at `max_step` could lose what its function returns."""
        self._socket = _find_socket()
        self._owner_pid = os.getpid()
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._step: float | None = None
        # The names in the report that reached `max_step`, once there has been one.
        self._final_names: set[str] | None = None
        # When the function must have returned, once it has reported past `max_step`.
        self._return_deadline: float | None = None

    @property
    def is_past_max_step(self) -> bool:
        return self._return_deadline is not None

    @property
    def connected(self) -> bool:
        # A forked child could take an answer that was meant for its parent.
        return self._socket is not None and os.getpid() == self._owner_pid

    def report(self, step: float | None, metrics: Metrics, checkpoint: object) -> None:
        """Sends a report, and raises `TrialStopped` if the trial is to end."""
        if self.is_past_max_step or self._follows_final_report(step, metrics):
            self._skip_late_report()
            return
        verdict = self.send(step, metrics, checkpoint)
        if verdict == "continue":
            return
        # If a resumed trial does not number its steps, only the agent knows how far it is.
        may_be_at_budget = self._is_at_budget() or (
            self._step is None and None not in (self.context.budget, self.context.checkpoint)
        )
        if verdict == "pause" or not may_be_at_budget:
            raise TrialStopped(0)
        # The training is complete. The program goes on, so that it can return or save its model.
        self._final_names = set(metrics)

    def send(
        self, step: float | None, metrics: Metrics, checkpoint: object = None, done: bool = False
    ) -> str:
        """Returns the verdict: `continue`, `pause` or `stop`. Outside a trial, it prints."""
        if not self.connected:
            print(format_report(step, metrics), flush=True)
            return "continue"
        self._count(step, metrics)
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

    def _count(self, step: float | None, metrics: Metrics) -> None:
        self.reports += bool(metrics)
        self._step = self._step if step is None else step

    def _is_at_budget(self) -> bool:
        budget = self.context.budget
        return budget is not None and (self.reports if self._step is None else self._step) >= budget

    def _follows_final_report(self, step: float | None, metrics: Metrics) -> bool:
        """Whether a report is of a step after `max_step`, and not more metrics of that step."""
        if self._final_names is None:
            return False
        if self._step is None:
            return step is not None or not self._final_names.isdisjoint(metrics)
        return step is not None and step > self._step

    def _skip_late_report(self) -> None:
        """Drops a report after `max_step`. Ends the trial, unless a value is still to come."""
        if not self.may_return_value or not self._is_at_budget():
            raise TrialStopped(0)
        now = time.monotonic()
        advice = "End its loop at tunemq.context().budget, or raise max_step."
        if self._return_deadline is None:
            self._return_deadline = now + max(now - self._started, _LEAST_SECONDS_TO_RETURN)
            self._send_notice(
                "past_max_step",
                "The function went on training after max_step. Later scores do not count, so "
                f"what it returns is from a later step than its score. {advice}",
            )
        elif now > self._return_deadline:
            self._send_notice(
                "stopped_past_max_step",
                "The function went on for too long after max_step, and was stopped before it could "
                f"return a value. {advice}",
            )
            raise TrialStopped(0)
        # An empty report tells the watchdog that the trial is alive.
        if self.send(self._step, {}) == "pause":
            raise TrialStopped(0)

    def _send_notice(self, kind: str, text: str) -> None:
        """The broker shows the first notice of each kind as a hint."""
        # Agents of 0.1.0 do not set this variable, and fail a trial that sends them a notice.
        if self.connected and "TUNEMQ_FD_INODE" in os.environ:
            self._exchange({"notice": {"kind": kind, "text": text}, "done": False})
        else:
            print(f"tunemq: {text}", file=sys.stderr, flush=True)


def format_report(step: float | None, metrics: Metrics) -> str:
    words = [] if step is None else [f"step={step:.15g}"]
    return " ".join([*words, *(f"{name}={value!r}" for name, value in metrics.items())])


def _find_socket() -> int | None:
    """The report socket, or None. A child may inherit the variable but not the socket."""
    try:
        descriptor = int(os.environ["TUNEMQ_FD"])
        status = os.fstat(descriptor)
    except (KeyError, OSError, ValueError):
        return None
    # The child may have opened another socket under that number. Agents of 0.1.0 give no inode.
    inode = os.environ.get("TUNEMQ_FD_INODE", str(status.st_ino))
    return descriptor if stat.S_ISSOCK(status.st_mode) and inode == str(status.st_ino) else None


_reporter: Reporter | None = None


def begin_trial() -> Reporter:
    global _reporter
    _reporter = Reporter()
    return _reporter


@contextlib.contextmanager
def use_reporter(reporter: Reporter) -> Iterator[None]:
    """Within the block, `report` and `context` go to this reporter."""
    global _reporter
    earlier, _reporter = _reporter, reporter
    try:
        yield
    finally:
        _reporter = earlier


def _current_reporter() -> Reporter:
    # A module that the fork server imports may call `context` before any trial runs. The reporter
    # made then has the wrong folder, which shows that it must be replaced.
    if _reporter is None or _reporter.context._folder != os.environ.get("TUNEMQ_TRIAL_DIR", "."):
        return begin_trial()
    return _reporter


def context() -> TrialContext:
    """The running trial's number, seed, budget, folder and checkpoint."""
    return _current_reporter().context


def report(
    metrics: NestedMetrics | None = None,
    /,
    *,
    step: SupportsFloat | None = None,
    checkpoint: object = None,
    **more: SupportsFloat,
) -> None:
    """Reports metrics, as keywords or as a dict. Outside tunemq it prints them.

    `{"eval": {"reward": 1}}` is the metric `eval/reward`.
    Steps count from 1. `checkpoint` is the path of a folder, or any other object, which is
    pickled; either is copied before this returns. Raises `TrialStopped` if the trial is to end.
    """
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError("report needs a name for each number, as in report(loss=0.3)")
    numbers = as_metrics({**(metrics or {}), **more, **({} if step is None else {"step": step})})
    _current_reporter().report(numbers.pop("step", None), numbers, checkpoint)


def load_checkpoint(default: Any = None) -> Any:
    """What `report` was last given as `checkpoint`: the object, or a `Path` for a folder.

    Returns `default` unless this trial is being resumed.
    """
    folder = context().checkpoint
    return default if folder is None else open_checkpoint(folder)
