"""The package's exceptions, and the record of why a trial failed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class TrialError:
    """Why a trial failed. `kind` is `exception`, `signal`, `hung`, `oom` and so on."""

    kind: str
    type: str
    message: str
    traceback: str
    log_tail: str

    def __str__(self) -> str:
        label = self.type if self.kind == "exception" and self.type else self.kind
        return f"{label}: {self.message}"


@dataclass(frozen=True)
class ErrorGroup(TrialError):
    """Trials that failed in the same way. `trials` has the numbers of the first hundred."""

    count: int
    trials: list[int]
    agents: Sequence[str] = ()
    """The first ten agents on which they failed."""


def read_error(record: Mapping[str, Any]) -> TrialError:
    return TrialError(*(record[field.name] for field in fields(TrialError)))


def read_error_group(record: Mapping[str, Any]) -> ErrorGroup:
    return ErrorGroup(*(record[field.name] for field in fields(ErrorGroup) if field.name in record))


class TunemqError(Exception):
    """The base of every error that this package raises of its own."""


class InvalidError(TunemqError, ValueError):
    """The input is wrong. Trying again will not help."""


class NotFoundError(TunemqError, LookupError):
    """There is no such experiment, trial or file."""


class ConflictError(TunemqError):
    """The request does not fit the present state, as with a changed space."""


class UnreachableError(TunemqError, ConnectionError):
    """No broker answered. A later try may succeed."""


class DeniedError(TunemqError, PermissionError):
    """The broker refused our key."""


class SetupError(TunemqError):
    """This machine lacks a program or a library, or the system refused something."""


class NoMoreTrials(TunemqError):
    """A study has handed out its last trial."""


class TrialFailed(TunemqError):
    """An experiment failed, and there is no exception from a trial that could be raised again."""

    def __init__(self, text: str, error: TrialError | None = None) -> None:
        super().__init__(text)
        self.error = error


for _public in (*TunemqError.__subclasses__(), TunemqError):
    _public.__module__ = "tunemq"  # The name by which tracebacks show it.

_BY_CODE: dict[str, type[TunemqError]] = {
    "invalid": InvalidError,
    "not_found": NotFoundError,
    "conflict": ConflictError,
    "unreachable": UnreachableError,
    "denied": DeniedError,
    "system": SetupError,
}
_FLAGS = {
    " (--amend)": "",
    "--amend -p ": "amend=True, and the range ",
    "--amend": "amend=True",
    "--encoding ": "encoding=",
    "--fresh": "fresh=True",
    "--retry-failed": 'Tuner.restore(..., failed="resume")',
}


def flags_to_keywords(message: str) -> str:
    """Rewrites advice that names a flag of the command line, so that it names our keyword."""
    for flag, keyword in _FLAGS.items():
        message = message.replace(flag, keyword)
    return message


def error_from_reply(error: Mapping[str, str]) -> TunemqError:
    return _BY_CODE.get(error["code"], TunemqError)(flags_to_keywords(error["message"]))
