"""`Tuner.try_one`: runs one trial in the foreground, with no broker, and stores nothing."""

from __future__ import annotations

import contextlib
import difflib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tunemq._errors import InvalidError, TrialFailed
from tunemq._results import Trial
from tunemq._runtime.lines import format_report
from tunemq._runtime.outcome import Metrics, split_result
from tunemq._runtime.payload import label_key, rebuild_params
from tunemq._runtime.reporter import Pruned, Reporter, TrialStopped, use_reporter
from tunemq._stored import objectives_of
from tunemq._submission import Submission
from tunemq._transport.program import check_spec, draw_value, find_program, scratch_folder
from tunemq._transport.wire import Fields, to_json
from tunemq._worker import call_trainable, may_return_value

Wanted = Mapping[str, object] | Trial | None


def try_trial(submission: Submission, wanted: Wanted) -> Any:
    if not isinstance(wanted, Mapping | Trial | None):
        raise InvalidError(f"try_one takes a dict or a Trial, not a {type(wanted).__name__}")
    spec = submission.full_spec()
    if spec.get("search") == "external":
        del spec["search"]  # Asking the user's searcher for parameters would change its state.
    if submission.trainable is not None:
        return _try_function(submission, spec, wanted)
    if "function" in spec:
        raise InvalidError("try_one calls the function itself, so give it to Tuner.restore")
    _try_command(submission, spec, wanted)
    return None


def _try_command(submission: Submission, spec: Fields, wanted: Wanted) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        if isinstance(wanted, Trial) and wanted.rerun_command:
            words = shlex.split(wanted.rerun_command)
        else:
            given = wanted.params if isinstance(wanted, Trial) else wanted
            spec = spec | {"initial": [submission.space.store(given)]} if given else spec
            # Checked here, so that an error is an exception, and names no temporary file.
            check_spec(spec, *submission.item_flags)
            file.write(to_json(spec))
            file.flush()
            words = [find_program(), "try", file.name, *submission.item_flags]
        status = subprocess.run(words).returncode
    if status != 0:
        raise TrialFailed(f"the trial failed; `tunemq try` ended with status {status}")


def _try_function(submission: Submission, spec: Fields, wanted: Wanted) -> Any:
    space = submission.space
    given = space.flatten((wanted.params if isinstance(wanted, Trial) else wanted) or {})
    labels = space.store(given)
    resolved, sample, declared = _draw_sample(spec, labels, submission.item_flags)
    # The function may ask for the other names, so only a near miss is refused before it has run.
    undeclared = {name: given.pop(name) for name in list(given) if name not in declared}
    for name in () if isinstance(wanted, Trial) else undeclared:
        if difflib.get_close_matches(name, declared, cutoff=0.9):
            raise _unknown_parameter(name, declared)
    # An object that the caller gave stays as it is, even if the space does not have it.
    values = {name: space.object_for(name, value) for name, value in (sample | given).items()}

    folder = scratch_folder("try-")
    variables = {
        **resolved.get("env", {}),
        "TUNEMQ_TRIAL_DIR": str(folder),
        "TUNEMQ_WORKDIR": str(submission.workdir),
        "TUNEMQ_PARAMS": json.dumps(sample | {name: labels[name] for name in given}),
    }
    if isinstance(wanted, Trial):
        variables |= {"TUNEMQ_TRIAL": str(wanted.number), "TUNEMQ_SEED": str(wanted.seed)}
    if isinstance(last_step := resolved.get("early_stopping", {}).get("max_step"), (int, float)):
        variables["TUNEMQ_BUDGET"] = f"{last_step:.15g}"

    objectives, result = objectives_of(spec), None
    with _working_in(folder if resolved.get("isolate_cwd") else submission.workdir, variables):
        reporter = _PrintingReporter({name: labels[name] for name in undeclared})
        reporter.objects = space.objects | {
            name: {label_key(labels[name]): value} for name, value in undeclared.items()
        }
        reporter.may_return_value = may_return_value(submission.trainable)
        try:
            with use_reporter(reporter), contextlib.suppress(TrialStopped):
                params = rebuild_params(values, space.paths, {})
                result = call_trainable(
                    submission.trainable, params, reporter, objectives, submission.stepping
                )
        except Pruned as pruned:
            print(f"The trial pruned itself: {pruned}".removesuffix(": "), file=sys.stderr)
            return None
    for name in () if isinstance(wanted, Trial) else undeclared:
        if name not in reporter.asked:
            raise _unknown_parameter(name, [*declared, *reporter.asked])
    returned, _ = split_result(result, [] if submission.stepping else objectives)
    for name in objectives:
        if name not in reporter.names and name not in returned:
            print(f"The function neither reported nor returned '{name}'.", file=sys.stderr)
    return result


def _unknown_parameter(name: str, known: Sequence[str]) -> InvalidError:
    listed = ", ".join(known) or "none"
    return InvalidError(f"try_one: there is no parameter '{name}'; there are: {listed}")


def _draw_sample(
    spec: Fields, given: Mapping[str, object], flags: Sequence[str]
) -> tuple[Fields, Fields, list[str]]:
    """The spec with its defaults, a set that goes with the given values, and the declared names."""
    checked = check_spec(spec, "--samples=1", *flags)
    forms = checked["spec"].get("params", {})
    # Only values that decide which other parameters exist have to lie within the space.
    conditions = [form.get("when", {}) for form in forms.values() if isinstance(form, dict)]
    if deciding := {n: v for n, v in given.items() if any(n in when for when in conditions)}:
        checked = check_spec(spec | {"initial": [deciding]}, "--samples=1", *flags)
    sample = checked["samples"][0]["params"]
    return checked["spec"], sample, list(forms | sample)


class _PrintingReporter(Reporter):
    """Stands in for the agent: it prints each report, and stops the trial at its budget."""

    def __init__(self, given: Mapping[str, object]) -> None:
        """`given` has values for parameters that the function may ask for."""
        super().__init__()
        self._socket = None
        self._given = given
        self.asked: dict[str, object] = {}
        """The domain of each parameter that it has asked for."""
        self.names: set[str] = set()
        """The metrics that have been reported."""

    def send(self, step: float | None, metrics: Metrics, checkpoint: object = None) -> str:
        self._count(step, metrics)
        self.names.update(metrics)
        if metrics:
            print(format_report(step, metrics), flush=True)
        return "stop" if self._is_at_budget() else "continue"

    def _draw(self, name: str, domain: object) -> Any:
        if name in self.asked:
            raise InvalidError(
                f"the trial asks for '{name}' in a second domain: {to_json(domain)}, "
                f"after {to_json(self.asked[name])}"
            )
        # It is drawn in any case, since that checks the domain.
        drawn = draw_value(name, domain, zlib.crc32(f"{self.context.seed} {name}".encode()))
        self.asked[name], value = domain, self._given.get(name, drawn)
        print(f"suggest: {name}={to_json(value)}", flush=True)
        return value


@contextlib.contextmanager
def _working_in(folder: os.PathLike[str], variables: Mapping[str, str]) -> Iterator[None]:
    """Changes this process's current folder and variables, and puts them back afterwards."""
    earlier_folder = os.getcwd()
    earlier_values = {name: os.environ.get(name) for name in variables}
    os.chdir(folder)
    try:
        os.environ.update(variables)
        yield
    finally:
        for name, value in earlier_values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        os.chdir(earlier_folder)
