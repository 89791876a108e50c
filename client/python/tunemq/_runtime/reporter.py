"""A trial's end of the report socket, and the exceptions with which a trial ends early."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from types import TracebackType
from typing import Any

from tunemq._runtime.context import TrialContext
from tunemq._runtime.lines import (
    encode_line,
    encode_result,
    find_socket,
    format_attrs,
    format_report,
)
from tunemq._runtime.outcome import STATE_FILE, Metrics, save_object
from tunemq._runtime.payload import Objects

# A function that goes on past `max_step` gets this long to return its value, or as long as it has
# run so far if that is longer. There must be a limit, because its loop may never end by itself.
_LEAST_SECONDS_TO_RETURN = 5.0
_MOST_REASON_CHARACTERS = 1000


class TrialStopped(SystemExit):
    """Raised by `report` in a trial that is stopped or paused. It is an exit with status 0."""

    __module__ = "tunemq"

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        # Python has no hook for an exit, so in a script this is the only chance to notice one.
        if _reporter is not None or "TUNEMQ_FD" in os.environ:
            current_reporter().on_stop_raised()


class Pruned(Exception):
    """Raise it to give up a trial that is not worth finishing. Its text is recorded as the reason.

    The trial ends as `pruned`. It keeps its reports and attributes, and is never the best.
    """

    __module__ = "tunemq"

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        # In a script, no code of this package is there to catch it.
        if "TUNEMQ_FD" in os.environ and not isinstance(sys.excepthook, _PruningHook):
            sys.excepthook = _PruningHook()


class _PruningHook:
    """Prunes the trial if `Pruned` is not caught, and passes other exceptions on."""

    def __init__(self) -> None:
        self._earlier = sys.excepthook

    def __call__(
        self, kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        if isinstance(error, Pruned) and current_reporter().connected:
            current_reporter().prune(str(error))
        else:
            self._earlier(kind, error, frames)


class Reporter:
    """One trial's end of the report socket."""

    def __init__(self) -> None:
        self.context = TrialContext()
        self.reports = 0
        self.may_return_value = False
        """Whether stopping the trial at `max_step` could lose what its function returns."""
        self.objects: Objects = {}
        """What the labels of the declared parameters stand for."""
        self._answers: dict[bytes, Any] = {}
        self._is_stopping = False
        self._socket = find_socket()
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
            raise self.stop()
        # The training is complete. The program goes on, so that it can return or save its model.
        self._final_names = set(metrics)

    def send(self, step: float | None, metrics: Metrics, checkpoint: object = None) -> str:
        """Returns the verdict: `continue`, `pause` or `stop`. Outside a trial, it prints."""
        if not self.connected:
            print(format_report(step, metrics), flush=True)
            return "continue"
        self._count(step, metrics)
        message: dict[str, object] = {"step": step, "metrics": metrics}
        if checkpoint is None:
            return self._exchange(message)
        if isinstance(checkpoint, (str, os.PathLike)):
            return self._exchange(message | {"checkpoint": os.path.abspath(checkpoint)})
        import tempfile

        with tempfile.TemporaryDirectory(prefix="checkpoint-") as folder:
            save_object(checkpoint, os.path.join(folder, STATE_FILE))
            return self._exchange(message | {"checkpoint": folder})

    def finish(self, metrics: Metrics) -> None:
        """Sends what a function has returned."""
        # A function that was given a budget and made no reports may be promoted to a larger one, so
        # its result is not final.
        done = self.context.budget is None or self.reports > 0
        if done and self.connected:
            with self._lock:
                self._write_line(encode_result(metrics))  # No verdict can change a final result.
        else:
            self.send(None, metrics)

    def suggest(self, name: str, domain: object) -> Any:
        """The stored value of a parameter. `domain` is as a spec writes it."""
        if name in self.context.params:
            return self.context.params[name]
        message = {"suggest": name, "domain": domain}
        # The answers are kept for forked children, which cannot ask.
        if (line := encode_line(message)) not in self._answers:
            self._answers[line] = (
                self._request("suggest", message)["value"]
                if self.connected
                else self._draw(name, domain)
            )
        return self._answers[line]

    def set_attrs(self, attrs: Mapping[str, object]) -> None:
        if self.connected:
            self._request("set_attrs", {"attrs": attrs})
        elif "TUNEMQ_FD" in os.environ:
            # Without their values, which the agent would read as metrics.
            names = ", ".join(attrs)
            _warn(f"the attributes {names} are not stored; set them in the trial's main process")
        else:
            print(format_attrs(attrs), flush=True)

    def prune(self, reason: str) -> None:
        """However the trial ends after this, its state is `pruned`."""
        if self.connected:
            self._request("Pruned", {"prune": reason[:_MOST_REASON_CHARACTERS]})

    def stop(self) -> TrialStopped:
        """The exception with which this package ends the trial."""
        self._is_stopping = True
        return TrialStopped(0)

    def on_stop_raised(self) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            self._send_notice(
                "own_trial_stopped",
                "The trial raised tunemq.TrialStopped itself, so it counts as completed and may "
                "be the best. To give up a trial, raise tunemq.Pruned.",
            )

    def write(self, message: Mapping[str, object]) -> None:
        self._write_line(encode_line(message))

    def _write_line(self, line: bytes) -> None:
        assert self._socket is not None
        while line:
            line = line[os.write(self._socket, line) :]

    def _draw(self, name: str, domain: object) -> Any:
        """Answers `suggest` where there is no agent to ask."""
        from tunemq._errors import InvalidError
        from tunemq._transport.program import draw_value

        if "TUNEMQ_FD" in os.environ:
            raise InvalidError(
                f"only the trial's main process can ask for '{name}'; "
                "call tunemq.suggest there, and pass the value to this process"
            )
        return draw_value(name, domain)

    def _request(self, feature: str, message: Mapping[str, object]) -> Any:
        """Sends a line that is answered in JSON, and raises if the agent refuses it."""
        text = self._exchange(message)
        if text.startswith("{") and "error" not in (answer := json.loads(text)):
            return answer
        from tunemq._errors import InvalidError, SetupError

        if text.startswith("{"):
            raise InvalidError(answer["error"])
        raise SetupError(f"tunemq.{feature} needs an agent of release 0.3.0 or later")

    def _exchange(self, message: Mapping[str, object]) -> str:
        assert self._socket is not None
        with self._lock:
            self.write(message)
            answer = b""
            while not answer.endswith(b"\n"):
                if not (more := os.read(self._socket, 400)):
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
            raise self.stop()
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
            raise self.stop()
        # An empty report tells the watchdog that the trial is alive.
        if self.send(self._step, {}) == "pause":
            raise self.stop()

    def _send_notice(self, kind: str, text: str) -> None:
        """The broker shows the first notice of each kind as a hint."""
        # Agents of 0.1.0 do not set this variable, and fail a trial that sends them a notice.
        if self.connected and "TUNEMQ_FD_INODE" in os.environ:
            self._exchange({"notice": {"kind": kind, "text": text}})
        else:
            _warn(text)


def _warn(text: str) -> None:
    print(f"tunemq: {text}", file=sys.stderr, flush=True)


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


def current_reporter() -> Reporter:
    # A module that the fork server imports may call `context` before any trial runs. The reporter
    # made then has the wrong folder, which shows that it must be replaced.
    if _reporter is None or _reporter.context._folder != os.environ.get("TUNEMQ_TRIAL_DIR", "."):
        return begin_trial()
    return _reporter
