"""Shows an experiment's progress: redrawn in a terminal or a notebook, and as lines in a log."""

from __future__ import annotations

import html
import os
import re
import shutil
import sys
import time
import warnings
from collections.abc import Sequence
from typing import Any

from tunemq._errors import flags_to_keywords
from tunemq._transport.wire import Fields

_BAR_WIDTH = 24
_RUNNING_SHOWN = 8
# No agent is connected for a moment at every start, which is not worth a message.
_SECONDS_BEFORE_STALL = 3.0
_FIRST_LINE_INTERVAL = 5.0
_LONGEST_LINE_INTERVAL = 600.0
_FINISHED = ("completed", "pruned", "failed", "cancelled")


def printable(text: str) -> str:
    """Escapes control characters, so that a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def issue_warnings(messages: Sequence[str]) -> None:
    """For a constructor to call. Each warning points at the line that called the constructor."""
    for message in messages:
        warnings.warn(printable(message), stacklevel=3)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def describe_counts(status: Fields) -> str:
    counts = [f"{count} {state}" for state, count in status["counts"].items() if count]
    return ", ".join(counts) or "no trials"


def describe_progress(status: Fields) -> str:
    planned = "" if status["trials"] is None else f"/{status['trials']}"
    return f"{_count_finished(status)}{planned} trials"


def describe_trial(record: Fields) -> str:
    if (mean := record.get("mean_score")) is not None:
        score = f", mean score {mean:.6g}"
    else:
        score = "" if record["score"] is None else f", score {record['score']:.6g}"
    return f"trial {record['trial']}{score}{_describe_params(record['params'])}"


def describe_advice(status: Fields) -> list[str]:
    """Lines for the recommended set, unless that is simply the best trial, and for the outlook."""
    lines = []
    found, best = status.get("recommended"), status["best"]
    if found and (found["error"] or not best or found["params"] != best["params"]):
        score = f"{found['score']:.6g} +/- {found['error']:.2g}"
        lines.append(f"Recommended, with a score of {score}{_describe_params(found['params'])}")
    if outlook := status.get("outlook"):
        lines.append(flags_to_keywords(outlook["text"]))
    return lines


def _describe_params(params: Fields) -> str:
    def show(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) else f"{value!s:.40}"

    words = " ".join(f"{name}={show(value)}" for name, value in params.items())
    return f": {words}" if words else ""


def _count_finished(status: Fields) -> int:
    return sum(status["counts"][state] for state in _FINISHED)


def _notebook_display() -> Any:
    """IPython's `display` module, if a kernel runs this."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return sys.modules.get("IPython.display") if hasattr(shell, "kernel") else None


class Progress:
    """Prints all that `fit` says. Without `shown`, that is only warnings and hints."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self._notebook = _notebook_display()
        self._handle: Any = None
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._drawn_lines = 0
        self._printed: set[str] = set()
        self._last_active = self._last_line = time.monotonic()
        self._line_interval = _FIRST_LINE_INTERVAL
        self._logged_count = 0

    def warn(self, text: str) -> None:
        self._erase()
        print(printable(text), file=sys.stderr, flush=True)

    def inform(self, text: str) -> None:
        if self.shown:
            self.warn(text)

    @property
    def in_notebook(self) -> bool:
        return self._notebook is not None

    def print_output(self, lines: Sequence[str]) -> None:
        """Prints trials' output, in which the program has escaped the control characters."""
        if lines:
            self._erase()
            print(*lines, sep="\n", flush=True)

    def print_new_hints(self, status: Fields) -> None:
        for hint in status["hints"]:
            # Digits are ignored, so that a hint is not printed again each time a count grows.
            self._warn_once(f"Hint: {flags_to_keywords(hint)}", key=re.sub(r"\d", "", hint))

    def update(self, status: Fields) -> None:
        now = time.monotonic()
        if status["running"]:
            self._last_active = now
        stall = status["waiting"] if now - self._last_active > _SECONDS_BEFORE_STALL else None
        if not self.shown:
            return
        if self._notebook:
            self._show_in_notebook(status, self._lines(status, stall))
        elif self._is_terminal:
            self._draw(status, self._lines(status, stall))
        else:
            self._print_plain_line(status, stall, now)

    def close(self, status: Fields | None = None) -> None:
        self._erase()
        if self._handle and status:
            self._show_in_notebook(status, self._lines(status, None))

    def _lines(self, status: Fields, stall: str | None) -> list[str]:
        left = status["seconds_left"]
        times = duration(status["seconds"]) + (f", about {duration(left)} left" if left else "")
        lines = [f"{describe_progress(status)}  {times}", describe_counts(status)]
        if status["best"]:
            lines.append(f"Best so far is {describe_trial(status['best'])}")
        if stall:
            lines.append(f"Waiting: {stall}")
        for record in status["running"][:_RUNNING_SHOWN]:
            step = "" if record["step"] is None else f"at step {record['step']:g}, "
            lines.append(f"  {step}{describe_trial(record)}")
        return [printable(line).replace("\n", " ") for line in lines]

    def _draw(self, status: Fields, lines: list[str]) -> None:
        if status["trials"]:
            filled = _BAR_WIDTH * min(_count_finished(status), status["trials"]) // status["trials"]
            lines[0] = f"[{'#' * filled:<{_BAR_WIDTH}}] {lines[0]}"
        lines = lines[: max(shutil.get_terminal_size().lines - 1, 1)]
        # With wrapping off, each line is one row however wide its characters are.
        text = "\x1b[?7l" + "".join(f"{line}\n" for line in lines) + "\x1b[?7h"
        self._erase(then=text)
        self._drawn_lines = len(lines)

    def _erase(self, then: str = "") -> None:
        up = f"\r\x1b[{self._drawn_lines}A\x1b[J" if self._drawn_lines else ""
        self._drawn_lines = 0
        if up or then:
            print(up + then, end="", file=sys.stderr, flush=True)

    def _show_in_notebook(self, status: Fields, lines: list[str]) -> None:
        text = "\n".join(lines)
        amount = (
            f' value="{_count_finished(status)}" max="{status["trials"]}"'
            if status["trials"]
            else ""
        )
        page = f"<progress{amount}></progress><pre>{html.escape(text)}</pre>"
        bundle = {"text/html": page, "text/plain": text}
        if self._handle is None:
            self._handle = self._notebook.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)

    def _print_plain_line(self, status: Fields, stall: str | None, now: float) -> None:
        if stall:
            self._warn_once(f"Waiting: {stall}", key=stall)
        if (
            now - self._last_line < self._line_interval
            or _count_finished(status) == self._logged_count
        ):
            return
        self._last_line, self._logged_count = now, _count_finished(status)
        self._line_interval = min(2 * self._line_interval, _LONGEST_LINE_INTERVAL)
        best = f"; best is {describe_trial(status['best'])}" if status["best"] else ""
        spent = duration(status["seconds"])
        self.warn(f"{describe_progress(status)} in {spent} ({describe_counts(status)}){best}")

    def _warn_once(self, text: str, key: str) -> None:
        if key not in self._printed:
            self._printed.add(key)
            self.warn(text)
