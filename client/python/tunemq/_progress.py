"""Shows how an experiment stands: in place in a terminal or a notebook, else a line at times."""

from __future__ import annotations

import html
import os
import shutil
import sys
import time
from typing import Any

from tunemq._wire import Fields

_BAR_WIDTH = 24
_RUNNING_SHOWN = 8
# Every start has a moment with no agent, which is not worth a message.
_STALL_PATIENCE = 3.0
_FIRST_LINE_INTERVAL = 5.0
_LONGEST_LINE_INTERVAL = 600.0
_FINISHED = ("completed", "pruned", "failed", "cancelled")


def printable(text: str) -> str:
    """A user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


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
    return f"{_finished(status)}{planned} trials"


def describe_trial(record: Fields) -> str:
    def show(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) else f"{value!s:.40}"

    params = " ".join(f"{name}={show(value)}" for name, value in record["params"].items())
    score = "" if record["score"] is None else f", score {record['score']:.6g}"
    return f"trial {record['trial']}{score}" + (f": {params}" if params else "")


def _finished(status: Fields) -> int:
    return sum(status["counts"][state] for state in _FINISHED)


def _notebook() -> Any:
    """IPython's `display` module, if a kernel runs this."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return sys.modules.get("IPython.display") if hasattr(shell, "kernel") else None


class Progress:
    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self._notebook = _notebook()
        self._handle: Any = None
        self._is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._drawn = 0
        self._said: set[str] = set()
        self._last_active = self._last_line = time.monotonic()
        self._line_interval = _FIRST_LINE_INTERVAL
        self._logged = 0

    def say(self, text: str) -> None:
        """Also with no display: this is for what the user must know."""
        self._erase()
        print(printable(text), file=sys.stderr, flush=True)

    def mention(self, text: str) -> None:
        if self.shown:
            self.say(text)

    def update(self, status: Fields) -> None:
        now = time.monotonic()
        if status["running"]:
            self._last_active = now
        stall = status["waiting"] if now - self._last_active > _STALL_PATIENCE else None
        if not self.shown:
            return
        for hint in status["hints"]:
            self._say_once(f"Hint: {hint}")
        if self._notebook:
            self._show_in_notebook(status, self._lines(status, stall))
        elif self._is_terminal:
            self._draw(status, self._lines(status, stall))
        else:
            self._log(status, stall, now)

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
            filled = _BAR_WIDTH * min(_finished(status), status["trials"]) // status["trials"]
            lines[0] = f"[{'#' * filled:<{_BAR_WIDTH}}] {lines[0]}"
        lines = lines[: max(shutil.get_terminal_size().lines - 1, 1)]
        # With wrapping off, each line is one row however wide its characters are.
        text = "\x1b[?7l" + "".join(f"{line}\n" for line in lines) + "\x1b[?7h"
        self._erase(then=text)
        self._drawn = len(lines)

    def _erase(self, then: str = "") -> None:
        up = f"\r\x1b[{self._drawn}A\x1b[J" if self._drawn else ""
        self._drawn = 0
        if up or then:
            print(up + then, end="", file=sys.stderr, flush=True)

    def _show_in_notebook(self, status: Fields, lines: list[str]) -> None:
        text = "\n".join(lines)
        amount = (
            f' value="{_finished(status)}" max="{status["trials"]}"' if status["trials"] else ""
        )
        page = f"<progress{amount}></progress><pre>{html.escape(text)}</pre>"
        bundle = {"text/html": page, "text/plain": text}
        if self._handle is None:
            self._handle = self._notebook.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)

    def _log(self, status: Fields, stall: str | None, now: float) -> None:
        if stall:
            self._say_once(f"Waiting: {stall}")
        if now - self._last_line < self._line_interval or _finished(status) == self._logged:
            return
        self._last_line, self._logged = now, _finished(status)
        self._line_interval = min(2 * self._line_interval, _LONGEST_LINE_INTERVAL)
        best = f"; best is {describe_trial(status['best'])}" if status["best"] else ""
        spent = duration(status["seconds"])
        self.say(f"{describe_progress(status)} in {spent} ({describe_counts(status)}){best}")

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)
