"""`tunemq.map`: calls a function on each item, each call in a trial of its own."""

from __future__ import annotations

import atexit
import base64
import contextlib
import functools
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tunemq._callbacks import Callback
from tunemq._display.failure import exception_of_group
from tunemq._display.progress import Progress
from tunemq._errors import ErrorGroup, InvalidError, TrialFailed, TunemqError
from tunemq._experiment import Experiment
from tunemq._link import Link
from tunemq._records import Trial
from tunemq._running.run import Run
from tunemq._runtime.mapped import INDEX_PARAMETER, RESULT_ATTRIBUTE, call_on_item
from tunemq._runtime.unpickling import Unpickler
from tunemq._space import integer
from tunemq._transport.session import new_key
from tunemq._tuner import Tuner, refuse_while_loading

Item = TypeVar("Item")
Result = TypeVar("Result")

# With these, an item would get no result, several, or one from an earlier run.
_SEARCH_KEYWORDS = {
    *("params", "minimize", "maximize", "search", "trials", "initial", "repeats", "confirm"),
    *("each", "glob", "points", "early_stopping", "amend", "fresh"),
}


def map(
    function: Callable[[Item], Result], items: Iterable[Item], /, **keywords: Any
) -> Iterator[Result]:
    """Yields `function(item)` for each item, in order, as the results come.

    Items and results may be anything that can be pickled. An exception is raised when its item's
    turn comes. Nothing runs until the first result is asked for, and whatever is unfinished is
    cancelled when the iterator is closed. Keywords are `Tuner`'s, such as `resources`, `retries`
    and `broker`. Each call starts anew, and is kept afterwards only with a `name` or a `dir`.
    """
    if not callable(function):
        raise InvalidError(f"map takes a function and then items, not a {type(function).__name__}")
    if refused := keywords.keys() & _SEARCH_KEYWORDS:
        raise InvalidError(f"map runs each item once, so it takes no {min(refused)}; see Tuner")
    return _results_in_order(function, list(items), keywords)


class _EndedTrials(Callback):
    """Holds the trials that have ended, by the index of their item, until their turn comes."""

    def __init__(self) -> None:
        self.by_index: dict[int, Trial] = {}

    def on_trial_end(self, trial: Trial) -> None:
        self.by_index[trial.labels[INDEX_PARAMETER]] = trial


def _results_in_order(
    function: Callable[[Any], object], items: list[Any], keywords: dict[str, Any]
) -> Iterator[Any]:
    refuse_while_loading("map")
    if not items:
        return
    with contextlib.ExitStack() as stack:
        # A generator that is still open at the exit is closed too late to reach its broker.
        atexit.register(stack.close)
        stack.callback(atexit.unregister, stack.close)
        tuner, experiment, submitted = _submit(stack, function, items, keywords)
        ended, index = _EndedTrials(), 0
        run = Run(experiment, [ended, *tuner._callbacks], Progress(tuner._progress))
        looks = stack.enter_context(contextlib.closing(run.follow(submitted, tuner._agent_flags)))
        for _ in looks:
            while index in ended.by_index:
                trial = ended.by_index.pop(index)
                if trial.state != "completed":
                    raise _exception_of(experiment, trial, tuner._submission.spec["workdir"])
                yield _result_of(trial)
                index += 1
        if index < len(items):
            raise TrialFailed(f"item {index} did not run: {run.status['reason']}")


def _submit(
    stack: contextlib.ExitStack,
    function: Callable[[Any], object],
    items: list[Any],
    keywords: dict[str, Any],
) -> tuple[Tuner, Experiment, dict[str, Any]]:
    """`stack` gets what must be undone at the end."""
    is_kept = keywords.get("name") is not None or keywords.get("dir") is not None
    is_local = Link(keywords.get("broker"), keywords.get("dir"), None).is_local
    options = {"progress": False} | keywords
    options["name"] = keywords.get("name") or ("map" if is_local else f"map-{new_key()[:8]}")
    if is_local and not is_kept:
        options["dir"] = stack.enter_context(tempfile.TemporaryDirectory())
    tuner = Tuner(
        functools.partial(call_on_item, function=function, items=items),
        {INDEX_PARAMETER: integer(0, len(items) - 1)},
        search="grid",
        fresh=True,
        **options,
    )
    tuner._submission.tracks_changes = False
    with tempfile.TemporaryFile() as payload:
        tuner._submission.write_payload(payload)
        stack.enter_context(tuner._link.session(create=True))
        submitted = tuner._submission.send(tuner._link, payload)
    experiment = Experiment(tuner._link, submitted["status"], tuner._submission.space)
    if is_kept or not is_local:
        stack.callback(_end_experiment, experiment, is_kept)
    return tuner, experiment, submitted


def _end_experiment(experiment: Experiment, is_kept: bool) -> None:
    # It may have ended already, and a broker that is gone must not hide the caller's own error.
    with contextlib.suppress(TunemqError):
        if is_kept:
            experiment.cancel()
        else:
            experiment.delete()


def _result_of(trial: Trial) -> Any:
    text = trial.attrs.get(RESULT_ATTRIBUTE)
    pickled = trial.value if text is None else base64.b64decode(text)
    if pickled is None:
        index = trial.labels[INDEX_PARAMETER]
        raise TrialFailed(f"the function exited on item {index}, and did not return")
    return Unpickler(io.BytesIO(pickled)).load()


def _exception_of(experiment: Experiment, trial: Trial, workdir: str) -> Exception:
    index = trial.labels[INDEX_PARAMETER]
    if trial.error is None:
        return TrialFailed(f"item {index} was {trial.state}: {trial.reason or 'no reason given'}")
    group = ErrorGroup(**vars(trial.error), count=1, trials=[trial.number])
    return exception_of_group(experiment, group, [f"This was item {index} of map."], workdir)
