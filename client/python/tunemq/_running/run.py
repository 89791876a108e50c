"""Follows a submitted experiment to its end for `fit`, and runs an agent for a local one."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Generator, Iterator, Sequence

from tunemq._callbacks import Callback, EventDispatcher
from tunemq._display.failure import describe_group
from tunemq._display.progress import (
    Progress,
    counted,
    describe_advice,
    describe_counts,
    describe_progress,
    describe_trial,
    duration,
)
from tunemq._errors import InvalidError, flags_to_keywords
from tunemq._experiment import Experiment
from tunemq._results import Results, Trial
from tunemq._stored import has_ended
from tunemq._transport.program import LocalProcess
from tunemq._transport.wire import Fields

_REDRAW_INTERVAL = 0.2
_ERROR_GROUPS_SHOWN = 3


class Run:
    def __init__(
        self, experiment: Experiment, callbacks: Sequence[Callback], progress: Progress
    ) -> None:
        self._experiment = experiment
        self._callbacks = callbacks
        self._progress = progress
        self._agent: LocalProcess | None = None
        self._status: Fields = {}

    @property
    def status(self) -> Fields:
        """As it was last read."""
        return self._status

    def wait_for_results(self, submitted: Fields, agent_flags: list[str]) -> Results:
        """`submitted` is the reply to the submission."""
        for _ in self.follow(submitted, agent_flags):
            pass
        results = self._experiment.results()
        self._progress.print_new_hints(results.status)
        for callback in self._callbacks:
            callback.on_end(results)
        return results

    def follow(self, submitted: Fields, agent_flags: list[str]) -> Generator[None, None, None]:
        """Yields after each look at the experiment, until it has ended. Closing ends the agent."""
        experiment, link = self._experiment, self._experiment.link
        self._status = submitted["status"]
        self._announce_start(submitted)
        with contextlib.ExitStack() as stack:
            if not link.is_local:
                session = stack.enter_context(link.session())
                # A fleet's trials go on while its broker is down, so keep waiting for it.
                stack.callback(setattr, session, "timeout", session.timeout)
                session.timeout = math.inf
                session.on_connection = self._announce_connection
            elif not has_ended(self._status):
                # The agent starts only now. Earlier, it could have run trials of the stored
                # experiment although the submission was refused.
                self._agent = LocalProcess(link.folder, f"--only={experiment.name}", *agent_flags)
                stack.callback(self._close_agent, self._agent)
            stack.callback(lambda: self._progress.close(self._status))
            try:
                yield from self._follow_progress(self._status["seq"] if submitted["resumed"] else 0)
            except KeyboardInterrupt:
                self._announce_interruption()
                raise

    def _follow_progress(self, after: int) -> Iterator[None]:
        dispatcher = EventDispatcher(self._experiment, self._callbacks, after)
        while True:
            if self._callbacks:
                until, ended = time.monotonic() + _REDRAW_INTERVAL, False
                while not ended and time.monotonic() < until:
                    ended = dispatcher.dispatch_page(_REDRAW_INTERVAL)
                    yield
                self._status = self._experiment.status()
            else:
                self._status = self._experiment.status(wait=_REDRAW_INTERVAL)
                ended = has_ended(self._status)
            if self._agent:
                self._progress.print_output(self._agent.take_output())
                for line in self._agent.take_warnings():
                    self._progress.warn(line)
            self._progress.print_new_hints(self._status)
            if ended:
                return
            if self._agent and self._status["unplaceable"] and not self._status["running"]:
                raise InvalidError(f"this machine cannot run the trials: {self._status['waiting']}")
            self._progress.update(self._status)

    def _close_agent(self, agent: LocalProcess) -> None:
        agent.close()
        self._progress.print_output(agent.take_output())

    def _announce_start(self, submitted: Fields) -> None:
        status, link = self._status, self._experiment.link
        for note in submitted["notes"]:
            self._progress.warn(flags_to_keywords(note))
        name = status["name"] if link.is_local else f"{status['name']} on {link.broker}"
        if not submitted["resumed"]:
            # Until a trial has asked for a parameter, an empty space counts as one set.
            will_grow = not self._experiment.space.spec and status["search"] != "grid"
            is_known = status["trials"] is not None and not will_grow
            planned = f"{counted(status['trials'], 'trial')}, " if is_known else ""
            self._progress.inform(f"Starting {name}: {planned}{status['search']} search")
        elif not has_ended(status):
            self._progress.inform(f"Resuming {name} at {describe_progress(status)}")
        else:
            self._progress.inform(
                f"{name} has ended already. More trials= go further, and fresh=True starts anew."
            )

    def _announce_connection(self, connected: bool) -> None:
        silence = "The broker does not answer; trying again."
        self._progress.warn("The broker is back." if connected else silence)

    def _announce_interruption(self) -> None:
        name, link = self._experiment.name, self._experiment.link
        where = f"Interrupted at {describe_progress(self._status)}."
        if not link.is_local:
            text = f"The experiment goes on. To end it: {link.short_command('cancel', name)}"
        elif self._progress.in_notebook:
            text = f"{where} To resume, call fit() again."
        else:
            text = (
                f"{where} Running trials have their grace to stop; Ctrl-C again skips that.\n"
                f"To resume, call fit() again, or Tuner.restore({name!r}, ...).fit()."
            )
        # A terminal has just echoed ^C on the current line.
        self._progress.warn(text if self._progress.in_notebook else f"\n{text}")

    def announce_end(self, results: Results) -> None:
        status = results.status
        for group in results.errors[:_ERROR_GROUPS_SHOWN]:
            self._progress.warn(describe_group(group))
            self._offer_rerun(results[group.trials[0]])
        if (more := len(results.errors) - _ERROR_GROUPS_SHOWN) > 0:
            self._progress.warn(f"results.errors has {counted(more, 'more cause')}")
        for reason in results.set_aside.values():
            self._progress.warn(reason)
        self._progress.inform(
            f"{results.name} {results.state} after {duration(status['seconds'])} "
            f"({describe_counts(status)}): {results.reason}"
        )
        if status["best"]:
            self._progress.inform(f"Best is {describe_trial(status['best'])}")
            self._offer_rerun(results.best)
        for line in describe_advice(status):
            self._progress.inform(line)

    def _offer_rerun(self, trial: Trial) -> None:
        if self._progress.shown and trial.rerun_command:
            self._progress.inform(f"Run it again: {trial.rerun_command}")
