"""One call of `fit`: from a submitted experiment to its end."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence

from tunemq._callbacks import Callback, Dispatcher
from tunemq._errors import InvalidError, in_python_terms
from tunemq._experiment import Experiment, has_ended
from tunemq._failure import describe_group
from tunemq._program import Local
from tunemq._progress import (
    Progress,
    counted,
    describe_counts,
    describe_progress,
    describe_trial,
    duration,
)
from tunemq._results import Results
from tunemq._wire import Fields

_FRAME = 0.2
_ERROR_GROUPS_SHOWN = 3


class Run:
    def __init__(
        self, experiment: Experiment, callbacks: Sequence[Callback], progress: Progress
    ) -> None:
        self._experiment = experiment
        self._callbacks = callbacks
        self._progress = progress
        self._agent: Local | None = None
        self._status: Fields = {}

    def to_the_end(self, submitted: Fields, machine_flags: list[str]) -> Results:
        """`submitted` is the reply to the submission."""
        experiment, link = self._experiment, self._experiment.link
        self._status = submitted["status"]
        self._announce_start(submitted)
        with contextlib.ExitStack() as stack:
            if not link.is_local:
                session = stack.enter_context(link.session())
                # Trials go on while a broker is away, and so does the wait for them.
                stack.callback(setattr, session, "patience", session.patience)
                session.patience = math.inf
                session.on_connection = self._announce_connection
            elif not has_ended(self._status):
                # After the submission, or it could start trials of a spec that is then refused.
                self._agent = Local(link.folder, f"--only={experiment.name}", *machine_flags)
                stack.callback(self._agent.close)
            stack.callback(lambda: self._progress.close(self._status))
            try:
                self._follow(self._status["seq"] if submitted["resumed"] else 0)
            except KeyboardInterrupt:
                self._announce_interruption()
                raise
        results = experiment.results()
        for callback in self._callbacks:
            callback.on_end(results)
        return results

    def _follow(self, after: int) -> None:
        dispatcher = Dispatcher(self._experiment, self._callbacks, after)
        while True:
            if self._callbacks:
                until = time.monotonic() + _FRAME
                while not (ended := dispatcher.advance(_FRAME)) and time.monotonic() < until:
                    pass
                self._status = self._experiment.status()
            else:
                self._status = self._experiment.status(wait=_FRAME)
                ended = has_ended(self._status)
            for line in self._agent.warnings() if self._agent else []:
                self._progress.say(line)
            if ended:
                return
            if self._agent and self._status["unplaceable"] and not self._status["running"]:
                raise InvalidError(f"this machine cannot run the trials: {self._status['waiting']}")
            self._progress.update(self._status)

    def _announce_start(self, submitted: Fields) -> None:
        status, link = self._status, self._experiment.link
        for note in submitted["notes"]:
            self._progress.say(in_python_terms(note))
        name = status["name"] if link.is_local else f"{status['name']} on {link.broker}"
        if not submitted["resumed"]:
            planned = "" if status["trials"] is None else f"{counted(status['trials'], 'trial')}, "
            self._progress.mention(f"Starting {name}: {planned}{status['search']} search")
        elif not has_ended(status):
            self._progress.mention(f"Resuming {name} at {describe_progress(status)}")
        else:
            self._progress.mention(
                f"{name} has ended already. More trials= go further, and fresh=True starts anew."
            )

    def _announce_connection(self, connected: bool) -> None:
        silence = "The broker does not answer; trying again."
        self._progress.say("The broker is back." if connected else silence)

    def _announce_interruption(self) -> None:
        name, link = self._experiment.name, self._experiment.link
        if link.is_local:
            self._progress.say(
                f"\nInterrupted at {describe_progress(self._status)}. Running trials have their "
                "grace to stop; Ctrl-C again skips that.\n"
                f"To resume, call fit() again, or Tuner.restore({name!r}, ...).fit()."
            )
        else:
            ending = link.suggest("cancel", name)
            self._progress.say(f"\nThe experiment goes on. To end it: {ending}")

    def announce_end(self, results: Results) -> None:
        status = self._status
        for group in results.errors[:_ERROR_GROUPS_SHOWN]:
            self._progress.say(describe_group(group))
        if (more := len(results.errors) - _ERROR_GROUPS_SHOWN) > 0:
            self._progress.say(f"results.errors has {counted(more, 'more cause')}")
        self._progress.mention(
            f"{results.name} {results.state} after {duration(status['seconds'])} "
            f"({describe_counts(status)}): {results.reason}"
        )
        if status["best"]:
            self._progress.mention(f"Best is {describe_trial(status['best'])}")
