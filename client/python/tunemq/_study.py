"""`Study`: the broker suggests and judges, and the caller evaluates."""

from __future__ import annotations

import contextlib
import enum
import tempfile
import traceback
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, SupportsFloat, overload

from tunemq._advice import Outlook, Recommendation, read_hints, read_outlook, read_recommendation
from tunemq._display.progress import Progress, issue_warnings
from tunemq._errors import InvalidError, NoMoreTrials, TunemqError, flags_to_keywords
from tunemq._experiment import Experiment, read_scores
from tunemq._link import AnyPath, Link
from tunemq._results import Results, Trial
from tunemq._runtime.outcome import as_attrs, as_metrics
from tunemq._space import AskedParameter
from tunemq._stored import objectives_of
from tunemq._submission import Submission
from tunemq._transport import holders
from tunemq._transport.program import PROGRAM_KEYS
from tunemq._transport.session import new_key
from tunemq._transport.wire import Fields
from tunemq._trial import NestedMetrics, Pruned

_MOST_ERROR_CHARACTERS = 4000


class Verdict(str, enum.Enum):
    """The answer to a report. It is true if the trial is to go on."""

    CONTINUE = "continue"
    STOP = "stop"

    def __bool__(self) -> bool:
        return self is Verdict.CONTINUE


class Study:
    """Ask for parameters, evaluate them anywhere, and tell the result. Threads may share one.

    Keywords are the keys of a spec, and `broker`, `dir`, `key`, `fresh` and `amend` as for `Tuner`.
    A study with a `name` or a `dir` is stored, and resumed by the same call. One with neither is
    forgotten when it is closed, unless it is on a fleet's broker. `trials` is unlimited by default.
    `params` may leave out whatever `suggest` asks for.
    """

    def __init__(
        self,
        params: Mapping[str, object] | None = None,
        *,
        broker: str | None = None,
        dir: AnyPath | None = None,
        key: AnyPath | None = None,
        fresh: bool = False,
        amend: bool = False,
        **spec: Any,
    ) -> None:
        if programs := spec.keys() & PROGRAM_KEYS:
            raise InvalidError(f"a Study runs nothing, so it takes no {min(programs)}; see Tuner")
        submission = Submission.from_keywords(params, spec)
        issue_warnings(submission.space.warnings)
        submission.request |= {"fresh": fresh, "amend": amend}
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
        """The next trial. Raises `NoMoreTrials` once `trials` or the space is used up.

        A trial that was asked for by a process which has since died is given out again first.
        """
        experiment = self._experiment_if_open()
        fields: Fields = {"key": new_key()}
        if (holder := holders.own_name()) is not None:
            fields["holder"] = holder
        while unchecked := (reply := experiment.call("ask", **fields)).get("holders_to_check"):
            checked = {holder: holders.may_be_alive(holder) for holder in unchecked}
            fields["alive"] = fields.get("alive", {}) | checked
        if reply["trial"] is None:
            raise NoMoreTrials(f"'{experiment.name}' has no more trials to give")
        return Trial(experiment, reply["trial"])

    @overload
    def suggest(self, trial: Trial | int, name: str, domain: object) -> Any: ...
    @overload
    def suggest(self, trial: Trial | int, name: Mapping[str, object]) -> dict[str, Any]: ...

    def suggest(
        self, trial: Trial | int, name: str | Mapping[str, object], domain: object = None
    ) -> Any:
        """The value of a parameter that `params` need not declare. Asking again gives the same.

        Given a dict of domains by name, it returns a dict of values, for one request. A bad domain,
        or a second one for a name, raises `InvalidError` and fails the trial.
        """
        if not isinstance(name, Mapping):
            return self.suggest(trial, {name: domain})[name]
        experiment = self._experiment_if_open()
        try:
            asked = [AskedParameter(*pair) for pair in name.items()]
        except InvalidError as error:
            self.tell(trial, error=error.with_traceback(None))
            raise
        domains = {one.name: one.form for one in asked}
        stored = experiment.call("suggest", trial=_number_of(trial), domains=domains)["values"]
        known = experiment.space.objects
        values = {one.name: one.value_for(stored[one.name], known) for one in asked}
        for one in (one for one in asked if one.objects):
            known[one.name] = one.objects[one.name] | known.get(one.name, {})
        if isinstance(trial, Trial):
            trial.labels.update(stored)
            trial.params.update(experiment.rebuild(trial.labels))
        return values

    def add(self, *params: Mapping[str, object], result: object = None) -> list[int]:
        """Adds parameter sets, which `ask` gives next, or one set with its known `result`.

        Returns their trials' numbers. The sets may lie outside the space.
        """
        return self._experiment_if_open().add(*params, result=result)

    def set_attrs(
        self, trial: Trial | int, attrs: Mapping[str, object] | None = None, /, **more: object
    ) -> None:
        """Attaches text, numbers, lists or dicts to the record of a trial that has not ended."""
        if plain := as_attrs({**(attrs or {}), **more}):
            self._tell(trial, metrics={}, done=False, attrs=plain)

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
        numbers = read_scores(metrics, self._objectives) | as_metrics(more)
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
        attrs: Mapping[str, object] | None = None,
    ) -> None:
        """Ends a trial: with a score, one for each objective, a dict of metrics, or an `error`.

        With none of these its last report stands. A trial that has ended stays as it is.
        The error `tunemq.Pruned()` ends it as `pruned`. `attrs` are attached to its record.
        """
        fields: Fields = {"metrics": read_scores(result, self._objectives), "done": True}
        if isinstance(error, Pruned):
            fields["pruned"] = str(error)[:_MOST_ERROR_CHARACTERS]
        elif error is not None:
            fields["error"] = _describe_error(error)
        self._tell(trial, **fields, attrs=as_attrs(attrs) if attrs else None)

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

    @property
    def recommended(self) -> Recommendation | None:
        """The set to use, with an estimate of its score that luck does not flatter."""
        return read_recommendation(self._experiment, self._analysed_status())

    @property
    def outlook(self) -> Outlook | None:
        """Whether more trials are likely to pay. None where the results cannot tell."""
        return read_outlook(self._analysed_status())

    @property
    def hints(self) -> list[str]:
        return read_hints(self._analysed_status())

    @property
    def importances(self) -> dict[str, float]:
        """Each parameter's share in the score's variation, the largest first."""
        if self._results is not None:
            return self._results.importances
        return self._experiment_if_open().importances()

    def close(self) -> None:
        """Lets go of the broker. `results`, `best` and `trials` can still be read."""
        if not self._release.alive:
            return
        try:
            if not self._is_stored:
                self._end_experiment()
            self._results = self._experiment.results()
            if not self._is_stored and self._experiment.link.is_local:
                self._results.read_ahead()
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

    def _analysed_status(self) -> Fields:
        if self._results is not None:
            return self._results.status
        return self._experiment_if_open().status(analyse=True)

    def _tell(self, trial: Trial | int, **fields: object) -> str:
        experiment = self._experiment_if_open()
        given = {name: value for name, value in fields.items() if value is not None}
        if given.keys() & {"attrs", "pruned"}:
            experiment.require_current_broker("telling attributes or Pruned")
        reply = experiment.call("tell", key=new_key(), trial=_number_of(trial), **given)
        return str(reply["verdict"])


def _number_of(trial: Trial | int) -> int:
    return trial.number if isinstance(trial, Trial) else trial


def _describe_error(error: BaseException | str) -> dict[str, str]:
    is_text = isinstance(error, str)
    frames = [] if isinstance(error, str) else traceback.format_tb(error.__traceback__)
    return {
        "kind": "exception",
        "type": "" if is_text else type(error).__name__,
        "message": str(error)[:_MOST_ERROR_CHARACTERS],
        "traceback": "".join(frames)[-_MOST_ERROR_CHARACTERS:],
    }
