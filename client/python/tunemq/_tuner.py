"""`Tuner`: runs a function, a class or a command for each parameter set."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from tunemq._callbacks import Callback, Searcher, SearcherCallback, StopWhen
from tunemq._display.failure import exception_for
from tunemq._display.progress import Progress, issue_warnings
from tunemq._errors import ConflictError, InvalidError, TunemqError
from tunemq._experiment import Experiment
from tunemq._link import AnyPath, Link
from tunemq._packing.pickling import name_of
from tunemq._results import Results, Trial
from tunemq._running.foreground import try_trial
from tunemq._running.run import Run
from tunemq._runtime.payload import LOADING_VARIABLE
from tunemq._stored import split_name_and_folder
from tunemq._submission import Submission
from tunemq._transport.program import PROGRAM_KEYS, machine_flags
from tunemq._transport.wire import Fields

Trainable = Callable[..., object] | str | Sequence[str]
Stop = Mapping[str, object] | Callable[[Trial], object]

_CLASS_OPTIONS = {"steps", "checkpoint_every", "checkpoint_at_end"}
# What `restore` calls each choice, and what the broker calls it.
_FAILED = {"keep": "keep", "resume": "resume", "restart": "restart"}
_UNFINISHED = {"resume": "resume", "restart": "restart", "cancel": "keep"}


class Tuner:
    """Searches `params` for the best result of `trainable`, or with no objective runs a batch.

    `trainable` is a function of the parameters; a class with `setup`, `step`, `save` and `load`;
    or a command. Further keywords are the keys of a spec, such as `minimize` and `trials`.

    Args:
        broker: A fleet's address. Without one, trials run on this machine.
        dir: Where a run on this machine keeps its state; `.tunemq` by default.
        key: A key file from `tunemq keygen`, for a broker that needs one.
        machine: What trials may use here: `cpus`, `gpus`, `xpus`, `memory` and `custom`.
        search: The spec's key, or a `Searcher` of your own.
        stop: The spec's key, a function of each completed trial, or a list of both.
        show_output: Print trials' output as it comes, each line after its trial's number.
        points: A CSV or JSON Lines file of parameter sets to run.
        encoding: The encoding of that file, if it is not UTF-8.
        fresh: Keep a stored experiment of this name under a numbered one, and start anew.
        amend: Go on with the stored experiment although its space, command or method has changed.
        each: For each name, an iterable of items or a file of lines. Each item is a job.
        steps: For a class: how often `step` is called at most.
        checkpoint_every: For a class: the steps between two calls of `save`.
        checkpoint_at_end: For a class: call `save` after its last step.
    """

    def __init__(
        self,
        trainable: Trainable | None = None,
        params: Mapping[str, object] | None = None,
        *,
        broker: str | None = None,
        dir: AnyPath | None = None,
        key: AnyPath | None = None,
        machine: Mapping[str, object] | None = None,
        search: str | Mapping[str, object] | Searcher | None = None,
        stop: Stop | Sequence[Stop] | None = None,
        callbacks: Callback | Sequence[Callback] = (),
        progress: bool = True,
        show_output: bool = False,
        points: AnyPath | None = None,
        encoding: str | None = None,
        fresh: bool = False,
        amend: bool = False,
        steps: int | None = None,
        checkpoint_every: int | None = None,
        checkpoint_at_end: bool = False,
        **spec: Any,
    ) -> None:
        self._link = Link(broker, dir, key)
        self._agent_flags = machine_flags(machine or {})
        if machine and not self._link.is_local:
            raise InvalidError("machine is for trials that run here; a fleet's agents have flags")
        if show_output and not self._link.is_local:
            raise InvalidError(
                "show_output is for trials that run here; on a fleet, read trial.log"
            )
        if encoding is not None and points is None:
            raise InvalidError("encoding is that of the file in points=, and there is none")
        self._agent_flags += ["--show-output"] if show_output else []
        self._progress = progress
        self._experiment: Experiment | None = None
        self._callbacks = [callbacks] if isinstance(callbacks, Callback) else list(callbacks)
        for callback in self._callbacks:
            if not isinstance(callback, Callback):
                raise InvalidError(f"a callback is a tunemq.Callback instance, not {callback!r}")
        spec |= self._read_search(search) | self._read_stop(stop)

        if isinstance(trainable, (str, list, tuple)):
            spec["command"], trainable = trainable, None
        elif not callable(trainable) and (trainable is not None or not spec.keys() & PROGRAM_KEYS):
            raise InvalidError("Tuner needs a function, a class or a command; see also Study")
        self._submission = submission = Submission.from_keywords(params, spec)
        submission.trainable = trainable
        submission.stepping = _class_options(trainable, steps, checkpoint_every, checkpoint_at_end)
        submission.request |= {"fresh": fresh, "amend": amend}
        submission.resolve_workdir(self._link)
        issue_warnings(submission.space.warnings)
        if points is not None:
            issue_warnings(submission.add_points(points, encoding))

    @classmethod
    def restore(
        cls,
        name: AnyPath | None = None,
        trainable: Trainable | None = None,
        params: Mapping[str, object] | None = None,
        *,
        unfinished: Literal["resume", "restart", "cancel"] = "resume",
        failed: Literal["keep", "resume", "restart"] = "keep",
        broker: str | None = None,
        dir: AnyPath | None = None,
        key: AnyPath | None = None,
        **changes: Any,
    ) -> Tuner:
        """Resumes a stored experiment, by its name or by its state folder.

        Without `trainable`, the stored one runs. `params` supplies the space's objects afresh.
        To `resume` a trial is to go on from its checkpoint. `changes` are Tuner's other keywords,
        such as more `trials`.
        """
        request = {
            "unfinished": _translate_choice("unfinished", unfinished, _UNFINISHED),
            "failed": _translate_choice("failed", failed, _FAILED),
        }
        name, dir = split_name_and_folder(name, dir)
        link = Link(broker, dir, key)
        is_function = callable(trainable)
        with link.session():
            experiment = Experiment.open(link, name, with_objects=is_function and params is None)
            stored, header = experiment.definition(), experiment.header()
            first_event = experiment.call("events", after=0)["events"][0]
        spec = stored["spec"]
        function, space = spec.pop("function", None), spec.pop("params", None)
        if function and trainable is not None:
            given = name_of(trainable) if is_function else trainable
            if given != function["name"]:
                raise ConflictError(
                    f"the stored results of '{experiment.name}' come from another function: "
                    f"it was {function['name']}, and is now {given}"
                )
        if trainable is None and (function or "snapshot" in stored):
            if function and (params is not None or changes.keys() & _CLASS_OPTIONS):
                raise InvalidError("to restore with new objects or options, give the function too")
            request |= {blob: stored[blob] for blob in ("payload", "snapshot") if blob in stored}
            spec |= {"function": function}
        if "items" in stored and not changes.keys() & {"each", "glob", "points"}:
            request["items"] = stored["items"]
        reads_workdir = link.is_local or (spec.get("ship") and "snapshot" not in request)
        if reads_workdir and not os.path.isdir(spec.get("workdir", "")):
            spec.pop("workdir", None)  # The project has moved, or this is another machine.
        stepping = header.stepping if header and is_function else {}

        tuner = cls(
            trainable, params, broker=broker, dir=dir, key=key, **{**spec, **stepping, **changes}
        )
        tuner._submission.request |= request
        if params is None:
            tuner._submission.space = experiment.space
            tuner._submission.spec |= {"params": space} if space else {}
        if function and trainable is None and "snapshot" not in stored:
            tuner._submission.hash_modules(first_event["programs"])
        tuner._experiment = experiment
        return tuner

    def fit(self, *, raise_on_failure: bool = True) -> Results:
        """Runs the experiment to its end, or resumes the stored one of the same name.

        If it fails, this raises what its trials raised, else `TrialFailed`.
        """
        failure: BaseException | None
        try:
            results, failure = self._fit(raise_on_failure)
            if failure is None:
                return results
            frames = failure.__traceback__
        except TunemqError as refusal:
            failure, frames = refusal, None
        except KeyboardInterrupt as interrupt:
            failure, frames = _shortened_interrupt(interrupt), None
        try:
            raise failure.with_traceback(frames)
        except BaseException:
            # A bare `raise` adds no frame, so the trial's frames directly follow the caller's.
            failure.__traceback__ = frames
            raise

    def try_one(self, params: Mapping[str, object] | Trial | None = None) -> Any:
        """Calls the function once in this process, so that debuggers work. Nothing is stored.

        Returns what the function returns, and lets its exception pass. Reports are printed.
        Parameters that `params` leaves out are drawn from the space. A `Trial` gives its
        parameters, number and seed. A command is run by `tunemq try`.
        """
        refuse_while_loading("try_one")
        return try_trial(self._submission, params)

    def submit(self) -> Experiment:
        """Hands the experiment to a fleet's broker, and does not wait for it."""
        if self._link.is_local or self._callbacks:
            raise InvalidError("submit needs a broker, and no callback, searcher or stop function")
        with tempfile.TemporaryFile() as payload:
            self._submission.write_payload(payload)
            return self._remember_experiment(self._submission.send(self._link, payload))

    def results(self) -> Results:
        """What is stored so far. It runs nothing."""
        if self._experiment is None:
            raise InvalidError("this Tuner has no results before fit(); see Results.load")
        with self._experiment.link.session():
            return self._experiment.results()

    def _fit(self, raise_on_failure: bool) -> tuple[Results, Exception | None]:
        refuse_while_loading("fit")
        with tempfile.TemporaryFile() as payload:
            self._submission.write_payload(payload)
            with self._link.session(create=True):
                submitted = self._submission.send(self._link, payload)
                experiment = self._remember_experiment(submitted)
                run = Run(experiment, self._callbacks, Progress(self._progress))
                results = run.wait_for_results(submitted, self._agent_flags)
                if results.state == "failed" and raise_on_failure:
                    return results, exception_for(
                        experiment, results, self._submission.spec["workdir"]
                    )
                run.announce_end(results)
                return results, None

    def _remember_experiment(self, submitted: Fields) -> Experiment:
        # A second call of fit() resumes what the first began.
        for once in ("fresh", "unfinished", "failed"):
            self._submission.request.pop(once, None)
        self._experiment = Experiment(self._link, submitted["status"], self._submission.space)
        return self._experiment

    def _read_search(self, search: Any) -> Fields:
        if search is None or isinstance(search, (str, Mapping)):
            return {"search": search}
        if not hasattr(search, "suggest") or not hasattr(search, "observe"):
            raise InvalidError("search is a method's name, or an object with suggest and observe")
        self._callbacks.append(SearcherCallback(search))
        return {"search": "external"}

    def _read_stop(self, stop: Any) -> Fields:
        keys: Fields = {}
        for rule in stop if isinstance(stop, (list, tuple)) else [stop]:
            if callable(rule):
                # It goes first, so that a searcher adds no trial after the one that ends the
                # search.
                self._callbacks.insert(0, StopWhen(rule))
            elif isinstance(rule, Mapping) and isinstance(keys.get("stop"), Mapping):
                if twice := rule.keys() & keys["stop"].keys():
                    raise InvalidError(f"stop.{min(twice)} is given twice")
                keys["stop"] = {**keys["stop"], **rule}
            elif rule is not None:
                if "stop" in keys:
                    raise InvalidError("stop takes functions, and dicts such as {'time': '1h'}")
                keys["stop"] = rule
        return keys


def refuse_while_loading(method: str) -> None:
    if LOADING_VARIABLE in os.environ:
        raise InvalidError(
            f"a trial imports the module that calls {method}(); "
            'put that call under if __name__ == "__main__":'
        )


def _shortened_interrupt(interrupt: KeyboardInterrupt) -> KeyboardInterrupt:
    """Hides the traceback of an interrupt, since where it arrived in this package is of no use."""
    interrupt.__suppress_context__ = True
    # IPython prints what this hook returns, in place of a traceback.
    vars(interrupt)["_render_traceback_"] = lambda: ["KeyboardInterrupt"]
    return interrupt


def _translate_choice(option: str, given: str, known: Mapping[str, str]) -> str:
    if given not in known:
        raise InvalidError(f"{option} is one of {', '.join(known)}, not {given!r}")
    return known[given]


def _class_options(trainable: object, steps: int | None, every: int | None, at_end: bool) -> Fields:
    """The options of a class, checked; empty for anything else."""
    options = {"steps": steps, "checkpoint_every": every, "checkpoint_at_end": at_end}
    given = [name for name, value in options.items() if value is not None and value is not False]
    inner = trainable
    while isinstance(inner, functools.partial):
        inner = inner.func
    if not isinstance(inner, type):
        if given:
            raise InvalidError(
                f"{given[0]} needs a class with setup, step, save and load, since tunemq cannot "
                "see into a function's loop; there, call tunemq.report(..., checkpoint=state) at "
                "the steps that you want saved, and tunemq.load_checkpoint() at the start"
            )
        return {}
    for name, count in (("steps", steps), ("checkpoint_every", every)):
        if count is not None and (type(count) is not int or count < 1):
            raise InvalidError(f"{name} must be a whole number above 0, got {count!r}")
    saves = every or at_end or hasattr(inner, "save") or hasattr(inner, "load")
    needed = ["step", *(["save", "load"] if saves else [])]
    if missing := [method for method in needed if not hasattr(inner, method)]:
        raise InvalidError(f"the class {inner.__qualname__} needs {' and '.join(missing)}")
    return options
