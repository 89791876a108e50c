"""`Study`: the broker suggests and judges, and the caller evaluates."""

from __future__ import annotations

import contextlib
import enum
import tempfile
import traceback
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, SupportsFloat

from tunemq._errors import InvalidError, NoMoreTrials, TunemqError, flags_to_keywords
from tunemq._experiment import Experiment
from tunemq._link import AnyPath, Link
from tunemq._outcome import as_metrics, split_result
from tunemq._program import PROGRAM_KEYS
from tunemq._progress import Progress, issue_warnings
from tunemq._results import Results, Trial
from tunemq._session import new_key
from tunemq._submission import Submission, objectives_of
from tunemq._trial import NestedMetrics

_MOST_ERROR_CHARACTERS = 4000


class Verdict(str, enum.Enum):
    """The answer to a report. It is true if the trial is to go on."""

    CONTINUE = "continue"
    STOP = "stop"

    def __bool__(self) -> bool:
        return self is Verdict.CONTINUE


class Study:
    """Ask for parameters, evaluate them anywhere, and tell the result. Threads may share one.

    Keywords are the keys of a spec, and `broker`, `dir`, `key` and `fresh` as for `Tuner`. A study
    with a `name` or a `dir` is stored, and resumed by the same call. One with neither is forgotten
    when it is closed, unless it is on a fleet's broker. `trials` is unlimited by default.
    """

    def __init__(
        self,
        params: Mapping[str, object],
        *,
        broker: str | None = None,
        dir: AnyPath | None = None,
        key: AnyPath | None = None,
        fresh: bool = False,
        **spec: Any,
    ) -> None:
        if programs := spec.keys() & PROGRAM_KEYS:
            raise InvalidError(f"a Study runs nothing, so it takes no {min(programs)}; see Tuner")
        submission = Submission.from_keywords(params, spec)
        issue_warnings(submission.space.warnings)
        submission.request["fresh"] = fresh
        self._objectives = objectives_of(submission.spec)
        self._is_stored = "name" in submission.spec or dir is not None
        self._results: Results | None = None
        link = Link(broker, dir, key)
        shared = not link.is_local
        submission.spec.setdefault("name", f"study-{new_key()[:8]}" if shared else "study")
        submission.spec.setdefault("trials", "unlimited")

        with contextlib.ExitStack() as stack, tempfile.TemporaryFile() as payload:
            if link.is_local and not self._is_stored:
                link = Link(None, stack.enter_context(tempfile.TemporaryDirectory()), None)
            stack.enter_context(link.session(create=True))
            submission.write_payload(payload)
            submitted = submission.send(link, payload)
            self._release = weakref.finalize(self, stack.pop_all().close)
        for note in submitted["notes"]:
            Progress(shown=True).warn(flags_to_keywords(note))
        self._experiment = Experiment(link, submitted["status"], submission.space)

    def __enter__(self) -> Study:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # A broker that is gone must not hide the error that the caller is handling.
        with contextlib.suppress(*([TunemqError] if kind else [])):
            self.close()

    def __iter__(self) -> Iterator[Trial]:
        """Asks until there are no more trials."""
        with contextlib.suppress(NoMoreTrials):
            while True:
                yield self.ask()

    def ask(self) -> Trial:
        """The next trial. Raises `NoMoreTrials` once `trials` or the space is used up."""
        record = self._experiment_if_open().call("ask", key=new_key())["trial"]
        if record is None:
            raise NoMoreTrials(f"'{self._experiment.name}' has no more trials to give")
        return Trial(self._experiment, record)

    def add(self, *params: Mapping[str, object]) -> list[int]:
        """Adds whole parameter sets, which `ask` gives next. Returns their numbers."""
        return self._experiment_if_open().add(*params)

    def report(
        self,
        trial: Trial | int,
        metrics: SupportsFloat | NestedMetrics | None = None,
        /,
        *,
        step: float | None = None,
        **more: SupportsFloat,
    ) -> Verdict:
        """An intermediate result. After the verdict `STOP` the trial has ended."""
        numbers = self._read_metrics(metrics) | as_metrics(more)
        return Verdict(
            self._tell(
                trial, step=None if step is None else float(step), metrics=numbers, done=False
            )
        )

    def tell(
        self,
        trial: Trial | int,
        result: object = None,
        /,
        *,
        error: BaseException | str | None = None,
    ) -> None:
        """Ends a trial: with a score, one for each objective, a dict of metrics, or an `error`.

        With none of these its last report stands. A trial that has ended stays as it is.
        """
        failure = None if error is None else _describe_error(error)
        self._tell(trial, metrics=self._read_metrics(result), done=True, error=failure)

    def results(self) -> Results:
        """All trials as they stand now, or as they stood when the study was closed."""
        return self._results if self._results is not None else self._experiment_if_open().results()

    @property
    def best(self) -> Trial:
        if self._results is None and (record := self._experiment_if_open().status()["best"]):
            return Trial(self._experiment, record, self._experiment.detail(record["trial"]))
        return self.results().best

    @property
    def trials(self) -> list[Trial]:
        return self.results().trials

    def close(self) -> None:
        """Lets go of the broker. `results`, `best` and `trials` can still be read."""
        if not self._release.alive:
            return
        try:
            if not self._is_stored:
                self._end_experiment()
            self._results = self._experiment.results()
        finally:
            self._release()

    def _end_experiment(self) -> None:
        """Nobody can resume a study that has no name, so it must not stay open."""
        self._experiment.close()
        if self._experiment.status()["state"] == "running":
            self._experiment.cancel()

    def _experiment_if_open(self) -> Experiment:
        if not self._release.alive:
            raise InvalidError("the study is closed")
        return self._experiment

    def _read_metrics(self, result: object) -> dict[str, float]:
        if isinstance(result, Mapping):
            return as_metrics(result)
        metrics, holds_more = split_result(result, self._objectives)
        if holds_more or (result is not None and len(metrics) < len(self._objectives)):
            wanted = " and ".join(self._objectives) or "no objective"
            raise InvalidError(f"the study has {wanted}, and {result!r:.80} is no number for each")
        return metrics

    def _tell(self, trial: Trial | int, **fields: object) -> str:
        number = trial.number if isinstance(trial, Trial) else trial
        given = {name: value for name, value in fields.items() if value is not None}
        return str(
            self._experiment_if_open().call("tell", key=new_key(), trial=number, **given)["verdict"]
        )


def _describe_error(error: BaseException | str) -> dict[str, str]:
    is_text = isinstance(error, str)
    frames = [] if isinstance(error, str) else traceback.format_tb(error.__traceback__)
    return {
        "kind": "exception",
        "type": "" if is_text else type(error).__name__,
        "message": str(error)[:_MOST_ERROR_CHARACTERS],
        "traceback": "".join(frames)[-_MOST_ERROR_CHARACTERS:],
    }
