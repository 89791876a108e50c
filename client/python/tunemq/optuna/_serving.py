"""Answers the calls of one trial's process, in the thread in which Optuna would run that trial."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution

from tunemq._display.failure import describe_error, unpickled_errors
from tunemq._errors import ErrorGroup, TrialFailed
from tunemq._records import Trial
from tunemq.optuna import _channel, _log_records, _warning_filters
from tunemq.optuna._parameters import labels_of

_SECONDS_PER_POLL = 0.2
_logger = optuna.logging.get_logger("optuna.tunemq")


class TrialTraceback(Exception):
    """The cause of an exception that a trial's process raised. Its text is the traceback there."""


class ProcessFailure(TrialFailed):
    """A trial's process crashed, hung or was cancelled. No exception of the objective's came."""


@dataclass
class SharedByTrials:
    choices: dict[str, CategoricalDistribution] = field(default_factory=dict)
    changed_variables: set[str] = field(default_factory=set)


class Serving:
    def __init__(self, trial: optuna.Trial, shared: SharedByTrials) -> None:
        self._trial = trial
        self._shared = shared
        self._returned: tuple[Any] | None = None
        self._raised: BaseException | None = None

    def serve(self, connection: Connection, until: Callable[[], bool]) -> None:
        """Returns when the process has gone. On a machine that died, only `until` can tell."""
        with connection, contextlib.suppress(EOFError, OSError):
            while not until():
                if connection.poll(_SECONDS_PER_POLL):
                    self._answer(connection, connection.recv_bytes())

    def outcome(self, ended: Trial) -> Any:
        """Returns or raises what the objective did. `ended` is tunemq's record of the trial."""
        was_ended = ended.error is not None and ended.error.kind in ("hung", "timeout", "oom")
        if self._returned is not None:
            return self._returned[0]
        if self._raised is not None and not was_ended and ended.state != "cancelled":
            raise self._raised
        if ended.error is None:
            raise ProcessFailure(f"the trial was {ended.state}: {ended.reason or 'it exited'}")
        group = ErrorGroup(**vars(ended.error), count=1, trials=[ended.number])
        # One that never began, as when a package is missing on its agent, would only fail again.
        never_began = ended.error.kind in ("launch", "exception")
        raise (TrialFailed if never_began else ProcessFailure)(describe_error(group), group)

    def _answer(self, connection: Connection, request: bytes) -> None:
        targets = {"serving": self, "trial": self._trial, "storage": self._trial.storage}
        try:
            target, method, arguments, keywords = _channel.load(request)
            outcome = getattr(targets[target], method)(*arguments, **keywords)
            if method != "log":
                _channel.send(connection, (True, outcome))
        except Exception as error:
            _channel.send(connection, (False, error))

    # The trial's process calls the methods below by name.

    def begin(self) -> int:
        """Each attempt calls this first."""
        self._returned = self._raised = None
        return self._trial._trial_id

    def suggest(self, name: str, distribution: BaseDistribution) -> float:
        """Gives a choice by its index, so that the trial gets its own object."""
        if isinstance(distribution, CategoricalDistribution):
            # Each trial sends new copies of its objects, which Optuna would take for other choices.
            key = repr((name, labels_of(distribution.choices)))
            distribution = self._shared.choices.setdefault(key, distribution)
        value = self._trial._suggest(name, distribution)
        return self._trial._cached_frozen_trial.distributions[name].to_internal_repr(value)

    def relative_params(self) -> dict[str, Any]:
        return self._trial.relative_params

    def warning_filters(self) -> list[_warning_filters.Filter]:
        return _warning_filters.current()

    def loggers(self) -> _log_records.Loggers:
        return _log_records.configured_loggers()

    def log(self, logger: str, fields: dict[str, Any]) -> None:
        """The trial waits for no answer to this, not even for an error."""
        with contextlib.suppress(Exception):
            _log_records.handle(logger, fields)

    def copy_of(self, name: str) -> Any:
        return getattr(self._trial.study, name)

    def stop(self) -> None:
        self._trial.study.stop()

    def returned(self, value: Any) -> None:
        self._returned = (value,)

    def raised(self, packed: tuple[str, list[bytes]], traceback: str) -> None:
        unpicklable = TrialFailed(traceback.strip().rpartition("\n")[2])
        self._raised = next(unpickled_errors(*packed), unpicklable)
        self._raised.__cause__ = TrialTraceback(f"\n{traceback.rstrip()}")

    def changed_outer_state(self, names: list[str]) -> None:
        if new := [name for name in names if name not in self._shared.changed_variables]:
            self._shared.changed_variables.update(new)
            _logger.warning(
                f"The objective changed {', '.join(new)}. Each trial has its own process and its "
                "own copy, so neither this program nor other trials see that. Keep such values "
                "with trial.set_user_attr, or leave out n_jobs and tunemq's keywords."
            )
