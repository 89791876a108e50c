"""Runs the trials of Optuna's own loop as trials of a tunemq experiment.

`TrialProcesses.run` stands in for the objective. It adds a trial to the experiment, answers that
trial's calls until it has ended, and then returns or raises as the objective did.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import os
import queue
import re
import socket
import tempfile
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import optuna
from optuna.trial import TrialState

from tunemq._callbacks import Callback
from tunemq._display.progress import Progress
from tunemq._errors import ConflictError, InvalidError, TrialFailed, TunemqError
from tunemq._experiment import Experiment
from tunemq._link import Link
from tunemq._records import Trial
from tunemq._running.run import Run
from tunemq._transport import holders
from tunemq._transport.session import new_key
from tunemq._transport.wire import Fields
from tunemq._tuner import Tuner, refuse_while_loading
from tunemq.optuna import _channel, _remote
from tunemq.optuna._parameters import domains_of
from tunemq.optuna._scores import objective_keys
from tunemq.optuna._serving import Serving, SharedByTrials

HOLDER_ATTRIBUTE = "tunemq:holder"
"""In a trial's `system_attrs`: the process that waits for it."""

# Optuna decides these, through the study and the other arguments of `optimize`.
_OPTUNAS_OWN = {
    **dict.fromkeys(("params", "each", "glob", "points", "repeats", "confirm"), "the objective"),
    **dict.fromkeys(("minimize", "maximize", "score"), "the study's direction"),
    **dict.fromkeys(("search", "seed", "cost", "constraints"), "the study's sampler"),
    **dict.fromkeys(("initial", "warm_start"), "enqueue_trial and add_trials"),
    **dict.fromkeys(("trials", "stop", "fail_fast"), "n_trials, timeout and catch"),
    **dict.fromkeys(("fresh", "amend"), "the study's storage"),
    "early_stopping": "the study's pruner",
    "workers": "n_jobs",
}
_NO_LIMIT_ON_FAILURES = 10**9
_SECONDS_FOR_EARLIER_TRIALS = 1.0

Inbox = queue.SimpleQueue[Connection | Trial | BaseException]


class UnpicklableObjective(Exception):
    pass


class TrialProcesses(Callback):
    """Enter it to submit the experiment and start its agent."""

    def __init__(
        self,
        study: optuna.Study,
        objective: Callable[[optuna.Trial], Any],
        jobs: int,
        keywords: dict[str, Any],
    ) -> None:
        refuse_while_loading("optimize")
        if refused := sorted(keywords.keys() & _OPTUNAS_OWN.keys()):
            own = _OPTUNAS_OWN[refused[0]]
            raise InvalidError(f"optimize takes no {refused[0]}, since {own} decides that")
        link = Link(keywords.get("broker"), keywords.get("dir"), keywords.get("key"))
        options = {"progress": False, "show_output": link.is_local} | keywords
        if link.is_local:
            options["resources"] = {"cpus": _cpus_for_each(jobs, keywords)} | dict(
                keywords.get("resources", {})
            )
        self._study = study
        self._tuner = Tuner(
            functools.partial(_remote.run_trial, objective=objective, study=study),  # type: ignore[arg-type]
            search="external",
            stop={"failures": _NO_LIMIT_ON_FAILURES},
            amend=True,
            **objective_keys(study.directions),
            **options,
        )
        self._stack = contextlib.ExitStack()
        self._payload = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._write_payload()
        self._shared = SharedByTrials()
        self._lock = threading.Condition()
        self._next_number: int | None = None
        """Of the next trial, as long as Optuna and the experiment count alike."""
        self._inboxes: dict[int, Inbox] = {}
        self._domains: Fields = {}
        self._failure: BaseException | None = None

    def __enter__(self) -> TrialProcesses:
        with self._stack as stack:
            listener = _channel.Listener(self._tuner._link.broker, self._deliver)
            stack.callback(listener.close)
            stack.enter_context(self._tuner._link.session(create=True))
            submitted = self._submit(listener.variables)
            self._experiment = Experiment(
                self._tuner._link, submitted["status"], self._tuner._submission.space
            )
            self._begin_counting(submitted["status"])
            follower = threading.Thread(target=self._follow, args=[submitted], daemon=True)
            follower.start()
            stack.callback(self._end_experiment, follower)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    def run(self, trial: optuna.Trial) -> Any:
        if (holder := holders.own_name()) is not None:
            trial.storage.set_trial_system_attr(trial._trial_id, HOLDER_ATTRIBUTE, holder)
        inbox = Inbox()
        number = self._add_in_order(trial.number, inbox)
        serving = Serving(trial, self._shared)
        try:
            while isinstance(news := inbox.get(), Connection):
                serving.serve(news, until=lambda: not inbox.empty())
        finally:
            with self._lock:
                del self._inboxes[number]
                self._domains |= domains_of(trial.distributions)
        if isinstance(news, BaseException):
            raise news
        return serving.outcome(news)

    def abort(self, failure: BaseException) -> None:
        """Makes every trial that runs, or is about to, raise `failure`."""
        with self._lock:
            self._study._stop_flag = True
            self._failure = self._failure or failure
            for inbox in self._inboxes.values():
                inbox.put(failure)

    def on_trial_end(self, trial: Trial) -> None:
        self._deliver(trial.number, trial)

    def _begin_counting(self, status: Fields) -> None:
        stored = sum(status["counts"].values())
        begun = [one for one in self._study.get_trials(False) if one.state != TrialState.WAITING]
        self._next_number = stored if stored == len(begun) else None

    def _add_in_order(self, optunas_number: int, inbox: Inbox) -> int:
        """Lets earlier trials' threads go first, so that `tunemq logs` takes Optuna's numbers."""
        with self._lock:
            # The earlier trial never comes if another program or `study.ask` has taken it.
            self._lock.wait_for(
                lambda: self._next_number is None or optunas_number <= self._next_number,
                _SECONDS_FOR_EARLIER_TRIALS,
            )
            if self._failure is not None:
                raise self._failure
            [number] = self._add_sets([{}])
            self._inboxes[number] = inbox
            self._next_number = number + 1 if number == optunas_number else None
            self._lock.notify_all()
            return number

    def _deliver(self, number: int, news: Connection | Trial) -> None:
        with self._lock:
            if number in self._inboxes:
                self._inboxes[number].put(news)

    def _write_payload(self) -> None:
        token = _remote.study_being_sent.set(self._study)
        try:
            self._tuner._submission.write_payload(self._payload)
        except InvalidError as error:
            self._stack.close()
            text = str(error).replace("run_trial", "the objective", 1)
            raise UnpicklableObjective(
                text.replace("binds the argument 'objective', which ", "")
            ) from None
        finally:
            _remote.study_being_sent.reset(token)

    def _submit(self, variables: dict[str, str]) -> Fields:
        submission, link = self._tuner._submission, self._tuner._link
        spec = submission.spec
        spec["env"] = {**spec.get("env", {}), **variables}
        wanted = spec.get("name") or re.sub(r"[^\w.-]|^[.-]", "_", self._study.study_name)[:48]
        spec["name"] = self._claim_name(wanted, " ".join(link.flags[:2]))
        # Trials that a killed program left behind have no one to answer them.
        submission.request |= {"unfinished": "keep", "fresh": not self._study.get_trials(False)}
        try:
            return submission.send(link, self._payload)
        except ConflictError:
            submission.request["fresh"] = True  # Another study had this name.
            return submission.send(link, self._payload)

    def _claim_name(self, wanted: str, place: str) -> str:
        """Programs that optimize one study at the same time each get an experiment of their own."""
        lock = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        for number in itertools.count(1):
            name = wanted if number == 1 else f"{wanted}.{number}"
            with contextlib.suppress(OSError):
                # The kernel frees an abstract address however its holder ends.
                lock.bind(f"\0tunemq-{hashlib.sha256(f'{place} {name}'.encode()).hexdigest()}")
                return name
        raise AssertionError("some number is free")

    def _add_sets(self, sets: list[Fields]) -> list[int]:
        """Also passes on the latest distributions, which the dashboard's charts need."""
        domains, self._domains = self._domains, {}
        fields = {"key": new_key(), "params": sets, "extra": True, "domains": domains}
        return list(self._experiment.call("add_trials", **fields)["trials"])

    def _follow(self, submitted: Fields) -> None:
        submitted["notes"] = [note for note in submitted["notes"] if "anew" not in note]
        run = Run(self._experiment, [self], Progress(self._tuner._progress))
        try:
            for _ in run.follow(submitted, self._tuner._agent_flags):
                pass
            self.abort(TrialFailed(f"'{self._experiment.name}' has ended: {run.status['reason']}"))
        except BaseException as error:
            self.abort(error)

    def _end_experiment(self, follower: threading.Thread) -> None:
        stopped = self._study._stop_flag
        # A broker that is gone must not hide the caller's own error.
        with contextlib.suppress(TunemqError):
            self._add_sets([])
            self._experiment.close()
            if self._experiment.status()["state"] == "running":
                self._experiment.cancel()
            follower.join()
        self._study._stop_flag = stopped


def _cpus_for_each(jobs: int, keywords: dict[str, Any]) -> float:
    """An equal part of the machine, so that all `jobs` do run at once."""
    cpus = float(keywords.get("machine", {}).get("cpus", len(os.sched_getaffinity(0))))
    return cpus // jobs or 1 / -(-jobs // cpus)
