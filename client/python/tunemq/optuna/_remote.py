"""What runs in a trial's process: the objective, with a trial that forwards its calls.

The study's sampler, pruner and storage stay in the program that called `optimize`. So any of them
works here as it does under Optuna, and the trial sees the study as it is at that moment.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import json
import math
import threading
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection

import tunemq
from tunemq._runtime.outcome import as_attrs, as_number
from tunemq._runtime.reporter import current_reporter
from tunemq._worker import pack_error
from tunemq.optuna import _channel, _log_records, _warning_filters
from tunemq.optuna._outer_state import OuterState
from tunemq.optuna._parameters import stored_name, stored_value
from tunemq.optuna._scores import objective_names

study_being_sent: contextvars.ContextVar[optuna.Study | None] = contextvars.ContextVar(
    "study_being_sent", default=None
)
"""Set while an objective is pickled, so that its study is replaced by a `RemoteStudy`."""

# Optuna's storage has every attribute. tunemq's record gets those that fit well within its limits.
_MOST_COPIED_ATTRS = 100
_LONGEST_COPIED_ATTR = 1000

_connection: Connection | None = None
_calling = threading.Lock()
_sending = threading.RLock()


def _call(target: str, method: str, /, *arguments: object, **keywords: object) -> Any:
    """Calls a method of the trial or its storage, or of the `Serving` that handles this trial."""
    assert _connection is not None
    with _calling:
        with _sending:
            _channel.send(_connection, (target, method, arguments, keywords))
        returned, outcome = _channel.load(_connection.recv_bytes())
    if returned:
        return outcome
    raise outcome


def _send_log_record(logger: str, fields: dict[str, Any]) -> None:
    """Needs no answer, since a signal's handler may log while its thread waits for another."""
    assert _connection is not None
    with _sending:
        _channel.send(_connection, ("serving", "log", (logger, fields), {}))


class _RemoteStorage:
    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        return functools.partial(_call, "storage", method)


class RemoteStudy(optuna.Study):
    def __init__(self, name: str, study_id: int, directions: list[StudyDirection]) -> None:
        # The base class would read these from the storage, before any trial has connected.
        self.__setstate__(
            {
                "study_name": name,
                "_study_id": study_id,
                "_directions": directions,
                "_storage": _RemoteStorage(),
                "_stop_flag": False,
            }
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("sampler", "pruner"):
            return _call("serving", "copy_of", name)
        raise AttributeError(name)

    def stop(self) -> None:
        _call("serving", "stop")


class RemoteTrial(optuna.Trial):
    def __init__(self, study: RemoteStudy, trial_id: int) -> None:
        # The base class would tell the sampler of the trial, which the caller has done already.
        self.study, self.storage, self._trial_id = study, study._storage, trial_id
        self._cached_frozen_trial = self.storage.get_trial(trial_id)

    def __reduce__(self) -> Any:
        raise TypeError(
            "a trial that runs in its own process cannot be sent on to another; "
            "pass the values that it suggests instead"
        )

    @property
    def relative_params(self) -> dict[str, Any]:
        return dict(_call("serving", "relative_params"))

    def _suggest(self, name: str, distribution: BaseDistribution) -> Any:
        frozen = self._cached_frozen_trial
        internal = _call("serving", "suggest", name, distribution)
        if name not in frozen.params:
            frozen.distributions[name] = distribution
            frozen.params[name] = distribution.to_external_repr(internal)
            recorded = stored_value(distribution, frozen.params[name])
            current_reporter().suggest(stored_name(name), {"value": recorded})
        return frozen.params[name]

    def report(self, value: float, step: int) -> None:
        _call("trial", "report", _as_plain_number(value), _as_plain_number(step))
        reported = self._cached_frozen_trial.intermediate_values
        if int(step) not in reported:
            reported[int(step)] = float(value)
            # Optuna's steps count from 0, and tunemq's from 1.
            current_reporter().send(int(step) + 1, {"value": float(value)})

    def should_prune(self) -> bool:
        return bool(_call("trial", "should_prune"))

    def set_user_attr(self, key: str, value: Any) -> None:
        _call("trial", "set_user_attr", key, value)
        attrs = self._cached_frozen_trial.user_attrs
        attrs[key] = value
        if len(attrs) <= _MOST_COPIED_ATTRS and (plain := _short_attribute(key, value)):
            current_reporter().set_attrs(plain)


def run_trial(
    params: object, objective: Callable[[optuna.Trial], Any], study: RemoteStudy
) -> dict[str, float]:
    """The function of tunemq's experiment."""
    global _connection
    with _channel.connect(tunemq.context().number) as _connection:
        trial = RemoteTrial(study, _call("serving", "begin"))
        current_reporter().set_attrs({"optuna_trial": trial.number})
        _warning_filters.adopt(_call("serving", "warning_filters"))
        outer_state = OuterState(objective)
        try:
            with _log_records.forwarding(_call("serving", "loggers"), _send_log_record):
                returned = objective(trial)
        except BaseException as error:
            _call("serving", "raised", pack_error(error), traceback.format_exc())
            if isinstance(error, optuna.TrialPruned):
                raise tunemq.Pruned(str(error)) from None
            raise
        finally:
            if changed := outer_state.changed():
                _call("serving", "changed_outer_state", changed)
        is_several = isinstance(returned, Sequence) and not isinstance(returned, str)
        values = [_as_plain_number(one) for one in (returned if is_several else [returned])]
        _call("serving", "returned", values if is_several else values[0])
    names = objective_names(len(study.directions))
    if len(values) != len(names) or not all(isinstance(one, (int, float)) for one in values):
        values = [math.nan] * len(names)
    return dict(zip(names, values, strict=True))


def _as_plain_number(value: Any) -> Any:
    """A tensor stays on its device. What is no number goes as it is, for Optuna to refuse."""
    number = None if type(value) is int else as_number(value)
    return value if number is None else number


def _short_attribute(key: str, value: object) -> dict[str, Any] | None:
    with contextlib.suppress(TypeError, ValueError):
        plain = as_attrs({stored_name(key): value})
        text = json.dumps(plain, allow_nan=False)
        if len(text) <= _LONGEST_COPIED_ATTR and text.count("[") + text.count("{") < 16:
            return plain
    return None
