"""An experiment that mirrors one Optuna study, so that tunemq's searcher can propose for it.

Optuna's storage stays the record. The mirror lives in a temporary folder, and is made anew from
that storage whenever it is missing, as in another process.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from tunemq._errors import TunemqError
from tunemq._link import Link
from tunemq._transport import holders
from tunemq._transport.session import Session, new_key
from tunemq._transport.wire import Fields
from tunemq.optuna._parameters import domains_of, optuna_value, stored_name, stored_value
from tunemq.optuna._scores import objective_keys, objective_names, violation_of

_FOLDER_PREFIX = "tunemq-sampler-"
_SETS_PER_REQUEST = 1000
_STATES = {TrialState.COMPLETE: "completed", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
_starting = threading.Lock()


@functools.cache
def _session_of_process(pid: int) -> Session:
    """All mirrors of a process share one broker, which exits when the process does."""
    stack = contextlib.ExitStack()
    _remove_abandoned_folders()
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX))
    Path(folder, "holder").write_text(holders.own_name() or "")
    session = stack.enter_context(Link(None, folder, None).session(create=True))
    weakref.finalize(session, lambda: stack.close() if os.getpid() == pid else None)
    return session


def _remove_abandoned_folders() -> None:
    """A process that is killed, as the workers of a `multiprocessing.Pool` are, leaves its own."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        with contextlib.suppress(OSError):
            is_ours = folder.lstat().st_uid == os.getuid()
            if is_ours and not holders.may_be_alive((folder / "holder").read_text()):
                shutil.rmtree(folder)


@dataclass
class _OpenTrial:
    """The mirror's trial for one of Optuna's that has not been seen to end."""

    number: int
    domains: Fields = field(default_factory=dict)
    values: Fields = field(default_factory=dict)


class Mirror:
    def __init__(self, directions: Sequence[StudyDirection], seed: int | None) -> None:
        self.pid = os.getpid()
        with _starting:
            self._session = _session_of_process(self.pid)
        spec = objective_keys(directions) | {
            "name": new_key(),
            "trials": "unlimited",
            "constraints": {"violation": {"max": 0}},
            "seed": seed,
        }
        self._id = self._session.call("submit", key=new_key(), spec=spec)["status"]["id"]
        self._objectives = objective_names(len(directions))
        self._open: dict[int, _OpenTrial] = {}
        self._unfinished: list[int] = []
        self._trials_seen = 0
        self.usual_space: dict[str, BaseDistribution] | None = None
        """The parameters that every completed trial had, each always in the same distribution."""
        deleting = weakref.finalize(self, _delete, self._session, self._id, self.pid)
        deleting.atexit = False  # type: ignore[misc]  # The whole folder goes then.

    def learn(self, trials: Sequence[FrozenTrial]) -> None:
        """Takes in those of the study's trials that have ended since the last call."""
        numbers = [*self._unfinished, *range(self._trials_seen, len(trials))]
        self._trials_seen = len(trials)
        self._unfinished = [number for number in numbers if not trials[number].state.is_finished()]
        ended = [trials[number] for number in numbers if trials[number].state.is_finished()]
        for trial in ended:
            self._narrow_usual_space(trial)
        others = [trial for trial in ended if not self._tell(trial) and trial.params]
        for start in range(0, len(others), _SETS_PER_REQUEST):
            self._add(others[start : start + _SETS_PER_REQUEST])

    def suggest(self, number: int, distributions: Mapping[str, BaseDistribution]) -> dict[str, Any]:
        """Values for Optuna's trial `number`, for those parameters that have more than one."""
        domains = domains_of(distributions)
        trial = self._open.get(number)
        if trial is None or any(trial.domains.get(key, one) != one for key, one in domains.items()):
            # A trial of the mirror has one domain for each name, so another stands in for it.
            self._drop(number)
            trial = self._open[number] = _OpenTrial(self._ask())
        values = self._call("suggest", trial=trial.number, domains=domains)["values"]
        trial.domains |= domains
        trial.values |= values
        return {
            name: optuna_value(distribution, values[stored_name(name)])
            for name, distribution in distributions.items()
            if not distribution.single()
        }

    def _ask(self) -> int:
        while (record := self._call("ask", key=new_key())["trial"]) is None:
            # The space is used up, but Optuna runs as many trials as it was told to.
            self._call("add_trials", key=new_key(), params=[{}], extra=True)
        return int(record["trial"])

    def _tell(self, trial: FrozenTrial) -> bool:
        """False if the trial did not run just what was proposed, as when a value was enqueued."""
        own = self._open.get(trial.number)
        if own is None or own.values != _values_of(trial):
            self._drop(trial.number)
            return False
        del self._open[trial.number]
        result = self._result_of(trial)
        state = result.pop("state")
        if state == "pruned":
            result["pruned"] = ""
        elif state == "failed":
            result["error"] = {"kind": "exception"}
        self._call("tell", key=new_key(), trial=own.number, **result)
        return True

    def _drop(self, number: int) -> None:
        if (own := self._open.pop(number, None)) is not None:
            self._call("stop_trial", trial=own.number)

    def _add(self, trials: Sequence[FrozenTrial]) -> None:
        domains: Fields = {}
        for trial in trials:
            domains |= domains_of(trial.distributions)
        results = [self._result_of(trial) | {"index": index} for index, trial in enumerate(trials)]
        sets = [_values_of(trial) for trial in trials]
        self._call(
            "add_trials", key=new_key(), params=sets, extra=True, results=results, domains=domains
        )

    def _result_of(self, trial: FrozenTrial) -> Fields:
        values = trial.values or []
        if trial.state == TrialState.PRUNED and trial.last_step is not None:
            values = [trial.intermediate_values[trial.last_step]]
        metrics = dict(zip(self._objectives, map(float, values), strict=False))
        state = _STATES[trial.state] if all(map(math.isfinite, values)) else "failed"
        step = float((trial.last_step or 0) + 1)
        return {
            "state": state,
            "metrics": metrics | {"violation": violation_of(trial)},
            "step": step,
        }

    def _narrow_usual_space(self, trial: FrozenTrial) -> None:
        if trial.state == TrialState.COMPLETE:
            known = trial.distributions if self.usual_space is None else self.usual_space
            self.usual_space = {
                name: one
                for name, one in known.items()
                if trial.distributions.get(name) == one and not one.single()
            }

    def _call(self, kind: str, **fields: object) -> Fields:
        return self._session.call(kind, experiment=self._id, **fields)


def _values_of(trial: FrozenTrial) -> Fields:
    return {
        stored_name(name): stored_value(distribution, trial.params[name])
        for name, distribution in trial.distributions.items()
        if not distribution.single()
    }


def _delete(session: Session, experiment: str, pid: int) -> None:
    if os.getpid() == pid:
        with contextlib.suppress(TunemqError):
            session.call("control", experiment=experiment, action="delete")
