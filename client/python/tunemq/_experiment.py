"""`Experiment`: the handle with which a user steers and reads a submitted experiment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence

from tunemq._errors import ConflictError, InvalidError
from tunemq._link import AnyPath, Link
from tunemq._results import Results, Trial, read_results, read_trials
from tunemq._runtime.outcome import Metrics, as_metrics, split_result
from tunemq._space import Space
from tunemq._stored import States, StoredExperiment, objectives_of
from tunemq._transport.session import new_key
from tunemq._transport.wire import Fields

_SECONDS_PER_POLL = 5.0
_SETS_PER_REQUEST = 1000


class Experiment(StoredExperiment):
    """Steers and reads an experiment. Callbacks get one, and `Tuner.submit` returns one."""

    @classmethod
    def open(cls, link: Link, name: str, with_objects: bool = False) -> Experiment:
        """Finds a stored experiment by its name. See `load_space` for `with_objects`."""
        with link.session(linger=True) as session:
            experiment = cls(link, session.call("status", experiment=name), Space(None))
            experiment.load_space(with_objects)
        return experiment

    def events(self, after: int = 0) -> Iterator[Fields]:
        """Each event whose `seq` is above `after`, with no gap, until the experiment ends."""
        with self.link.session():
            while True:
                page = self.call("events", after=after, wait=_SECONDS_PER_POLL)
                yield from page["events"]
                after += len(page["events"])
                if page["ended"]:
                    return

    def add(self, *params: Mapping[str, object], result: object = None) -> list[int]:
        """Adds parameter sets, which run before the searcher's. Returns their trials' numbers.

        With a `result`, as `Study.tell` takes it, the one set is a trial that has completed.
        Sets to run count toward `trials` if they all lie within the space and that many are left.
        Otherwise they go beyond `trials`, and an experiment that has ended is opened again.
        """
        sets = [self.space.store(one) for one in params]
        if result is not None:
            return self._add_beyond_trials(sets, results=[self._read_result(result, len(sets))])
        try:
            return self.add_within_trials(sets)
        except (InvalidError, ConflictError) as refusal:
            # A program that does its own search learns from this refusal that the search is over.
            if isinstance(refusal, ConflictError) and self.status()["search"] == "external":
                raise
            if not self._is_current:
                raise
        return self._add_beyond_trials(sets)

    def add_within_trials(self, sets: Sequence[Mapping[str, object]]) -> list[int]:
        """Takes sets as they are stored. Raises `ConflictError` once `trials` is used up."""
        return list(self.call("add_trials", key=new_key(), params=sets)["trials"])

    def add_points(self, file: AnyPath, encoding: str | None = None) -> list[int]:
        """Adds the sets of a CSV or JSON Lines file. A row with a score is a finished trial."""
        flags = [f"--points={os.path.expanduser(file)}", "--json"]
        flags += [] if encoding is None else [f"--encoding={encoding}"]
        return list(json.loads(self.run_command("add", *flags))["trials"])

    def update(self, changes: Mapping[str, object] | None = None, /, **more: object) -> Fields:
        """Sets keys of the spec, by dotted path: `update({"params.lr": domain}, trials=200)`."""
        written = {**(changes or {}), **more}
        for path, value in written.items():
            if (name := path.removeprefix("params.")) != path and value is not None:
                written[path] = _write_plain_domain(name, value)
        return self.call("update", changes=written)

    def stop_trial(self, number: int) -> None:
        """Cancels one trial."""
        self.call("stop_trial", trial=number)

    def close(self) -> None:
        """Creates no more trials. The experiment completes when the present ones have ended."""
        self.call("control", action="close")

    def cancel(self) -> None:
        """Ends all trials now."""
        self.call("control", action="cancel")

    def pause(self) -> None:
        """Starts no more trials until `resume`. Those that run go on."""
        self.call("control", action="pause")

    def resume(self) -> None:
        """Undoes `pause` or `cancel`."""
        self.call("control", action="resume")

    def delete(self, files_only: bool = False) -> None:
        """Deletes it for good, or only its logs, checkpoints and artifacts."""
        self.call("control", action="delete_files" if files_only else "delete")

    def trials(self, state: States = None, revision: int | None = None) -> list[Trial]:
        """The trials as they stand now, by number: all, or those of some states or one revision."""
        return list(self.iter_trials(state, revision))

    def iter_trials(self, state: States = None, revision: int | None = None) -> Iterator[Trial]:
        """The same a page at a time, for a batch whose records would fill the memory."""
        return read_trials(self, **self.filters(state, revision))

    def results(self) -> Results:
        """What it has found so far."""
        return read_results(self)

    def _add_beyond_trials(self, sets: list[dict[str, object]], **fields: object) -> list[int]:
        self.require_current_broker("add with a result")
        numbers: list[int] = []
        for start in range(0, len(sets), _SETS_PER_REQUEST):
            page = sets[start : start + _SETS_PER_REQUEST]
            reply = self.call("add_trials", key=new_key(), params=page, extra=True, **fields)
            numbers += reply["trials"]
        return numbers

    def _read_result(self, result: object, sets: int) -> Fields:
        if sets != 1:
            raise InvalidError(f"a result needs exactly one parameter set, and there are {sets}")
        metrics = read_scores(result, objectives_of(self.definition()["spec"]))
        return {"index": 0, "state": "completed", "metrics": metrics}


def read_scores(result: object, objectives: Sequence[str]) -> Metrics:
    """The metrics in a result that the user tells: a dict, a score, or one for each objective."""
    if isinstance(result, Mapping):
        return as_metrics(result)
    metrics, holds_more = split_result(result, objectives)
    if holds_more or (result is not None and len(metrics) < len(objectives)):
        wanted = " and ".join(objectives) or "no objective"
        raise InvalidError(f"the study has {wanted}, and {result!r:.80} is no number for each")
    return metrics


def _write_plain_domain(name: str, domain: object) -> object:
    space = Space({name: domain}, carries_data=False)
    if space.objects:
        raise InvalidError(
            f"params.{name}: its objects must travel with the function; use Tuner(..., amend=True)"
        )
    return space.spec[name]
