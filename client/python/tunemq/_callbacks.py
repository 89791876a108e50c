"""Code that follows an experiment in the process that called `fit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from tunemq._errors import ConflictError
from tunemq._experiment import Experiment
from tunemq._records import Report, Trial, read_step
from tunemq._results import Results
from tunemq._stored import has_ended
from tunemq._transport.wire import Fields

# How many of a searcher's trials may be unfinished at once, unless `concurrency` is set.
_OPEN_TRIALS = 8


class Callback:
    """Override what you need. Calls come in the order of events, and no trial waits for them."""

    def on_start(self, experiment: Experiment) -> None:
        """Before any other call. Keep `experiment` to add, stop or read trials."""

    def on_trial_start(self, trial: Trial) -> None:
        """At each attempt: a trial that is retried or resumed starts more than once."""

    def on_report(self, trial: Trial, report: Report) -> None:
        """`trial.metrics` includes this report."""

    def on_trial_end(self, trial: Trial) -> None:
        """When it is completed, pruned, failed or cancelled."""

    def on_end(self, results: Results) -> None:
        """Also when the experiment has failed."""


class Searcher(Protocol):
    """A search method of your own, for `Tuner(search=...)`."""

    def suggest(self) -> Mapping[str, object] | None:
        """The next parameter set.

        None means to wait for a result, or, if no trial is unfinished, to end the search.
        """

    def observe(self, trial: Trial) -> None:
        """Each trial that has ended, in any state. On a resume, the earlier ones come first."""


class StopWhen(Callback):
    """Closes the experiment once a completed trial meets the user's condition."""

    def __init__(self, condition: Callable[[Trial], object]) -> None:
        self._condition = condition

    def on_start(self, experiment: Experiment) -> None:
        self._experiment: Experiment | None = experiment

    def on_trial_end(self, trial: Trial) -> None:
        if self._experiment and trial.state == "completed" and self._condition(trial):
            self._experiment.close()
            self._experiment = None


class SearcherCallback(Callback):
    """Adds a `Searcher`'s suggestions as trials, to an experiment with `search: external`."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def on_start(self, experiment: Experiment) -> None:
        self._experiment = experiment
        spec = experiment.definition()["spec"]
        self._repeats = spec.get("repeats", 1)
        self._most_open = spec.get("concurrency", _OPEN_TRIALS)
        self._open = set()
        trials = experiment.trials()
        for trial in trials:
            if trial.state in ("waiting", "running", "paused"):
                self._open.add(trial.number)
            else:
                self._searcher.observe(trial)
        status = experiment.status()
        self._created = len(trials)
        self._planned = self._created if has_ended(status) else status["trials"]
        self._add_suggested_trials()

    def on_trial_end(self, trial: Trial) -> None:
        if trial.number in self._open:
            self._open.remove(trial.number)
            self._searcher.observe(trial)
            self._add_suggested_trials()

    def _add_suggested_trials(self) -> None:
        while len(self._open) < self._most_open and self._created != self._planned:
            if (params := self._searcher.suggest()) is None:
                if not self._open:
                    self._experiment.close()
                return
            try:
                [first] = self._experiment.add_within_trials([self._experiment.space.store(params)])
            except ConflictError:
                self._planned = self._created  # It has ended, or someone has closed it.
                return
            self._open.update(range(first, first + self._repeats))
            self._created = first + self._repeats


class EventDispatcher:
    """Turns an experiment's events into calls. It tracks the records of unfinished trials."""

    def __init__(self, experiment: Experiment, callbacks: Sequence[Callback], after: int) -> None:
        self._experiment = experiment
        self._callbacks = callbacks
        self._after = after
        self._records: dict[int, Fields] = {}
        for callback in callbacks:
            callback.on_start(experiment)

    def dispatch_page(self, wait: float) -> bool:
        """Handles one page of events. Returns whether it was the experiment's last."""
        page = self._experiment.call("events", after=self._after, wait=wait)
        for event in page["events"]:
            self._after = event["seq"]
            self._handle(event)
        return bool(page["ended"])

    def _handle(self, event: Fields) -> None:
        kind = event["type"]
        if kind == "trial_created":
            self._records[event["trial"]] = _NEW_RECORD | {
                name: event[name] for name in ("trial", "params", "seed")
            }
        elif kind == "trial_promoted" and "params" in event:
            self._update(event, params=event["params"])
        elif kind == "attempt_placed" and event["workers"]:
            self._update(event, agent=event["workers"][0]["agent"])
        elif kind == "trial_started" and event["rank"] == 0:
            attempts = self._record(event["trial"])["attempts"] + 1
            trial = self._update(event, state="running", attempts=attempts)
            for callback in self._callbacks:
                callback.on_trial_start(trial)
        elif kind == "trial_reported" and event["metrics"]:
            metrics = self._record(event["trial"])["metrics"] | event["metrics"]
            trial = self._update(event, step=event["step"], metrics=metrics)
            report = Report(read_step(event["step"]), event["metrics"])
            for callback in self._callbacks:
                callback.on_report(trial, report)
        elif kind == "trial_finished":
            self._records.pop(event["trial"], None)
            trial = Trial(self._experiment, event["record"])
            for callback in self._callbacks:
                callback.on_trial_end(trial)

    def _record(self, number: int) -> Fields:
        if number not in self._records:  # It was created before this run.
            detail = self._experiment.detail(number)
            ended = sum("ended" in attempt for attempt in detail["attempts"])
            known = {name: detail["record"][name] for name in ("trial", "params", "seed")}
            self._records[number] = _NEW_RECORD | known | {"attempts": ended}
        return self._records[number]

    def _update(self, event: Fields, **changes: object) -> Trial:
        self._records[event["trial"]] = record = self._record(event["trial"]) | changes
        return Trial(self._experiment, record)


_NEW_RECORD: Fields = {
    "state": "running",
    "score": None,
    "metrics": {},
    "step": None,
    "attempts": 0,
    "agent": None,
    "seconds": 0.0,
    "error": None,
}
