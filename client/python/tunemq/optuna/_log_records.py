"""Hands what a trial logs to the handlers of its program, which a new process would lack."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

Loggers = dict[str, tuple[int, bool, bool]]
"""By a logger's name: its level, whether it propagates, and whether it has handlers."""


def configured_loggers() -> Loggers:
    known = [logging.root, *logging.root.manager.loggerDict.copy().values()]
    return {
        one.name: (one.level, one.propagate, _has_handlers(one))
        for one in known
        if isinstance(one, logging.Logger) and (one.level or one.handlers or not one.propagate)
    }


def handle(logger: str, fields: dict[str, Any]) -> None:
    """In the program: takes a record that has reached `logger` in a trial."""
    record = logging.makeLogRecord(fields)
    for handler in logging.getLogger(logger).handlers:
        if record.levelno >= handler.level:
            handler.handle(record)


@contextlib.contextmanager
def forwarding(loggers: Loggers, send: Callable[[str, dict[str, Any]], None]) -> Iterator[None]:
    """In a trial. A logger that got handlers when its library was imported keeps just those."""
    with contextlib.ExitStack() as stack:
        for name, (level, propagates, has_handlers) in loggers.items():
            logger = logging.getLogger(name)
            logger.setLevel(level)
            logger.propagate = propagates
            if has_handlers and not _has_handlers(logger):
                logger.addHandler(forwarder := _Forwarder(name, send))
                stack.callback(logger.removeHandler, forwarder)
        yield


class _Forwarder(logging.Handler):
    def __init__(self, logger: str, send: Callable[[str, dict[str, Any]], None]) -> None:
        super().__init__()
        self._logger, self._send, self._pid = logger, send, os.getpid()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self.format(record)  # With its arguments and its traceback.
            if os.getpid() != self._pid:  # A fork must not share the trial's connection.
                os.write(2, f"{text}\n".encode(errors="replace"))
                return
            fields = {
                key: value if type(value) in (str, int, float, bool, type(None)) else str(value)
                for key, value in vars(record).items()
                if key not in ("args", "exc_info", "exc_text", "stack_info")
            }
            self._send(self._logger, fields | {"msg": text})
        except Exception:
            self.handleError(record)


def _has_handlers(logger: logging.Logger) -> bool:
    return any(not isinstance(one, logging.NullHandler) for one in logger.handlers)
