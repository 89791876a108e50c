"""Turns a failed experiment into one exception that reads as if the trial had run here."""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import linecache
import os
import re
from collections.abc import Iterator
from types import TracebackType

from tunemq._display.progress import counted, printable
from tunemq._errors import ErrorGroup, TrialFailed, TunemqError
from tunemq._experiment import Experiment
from tunemq._results import Results
from tunemq._runtime.outcome import ERROR_FILE, load_object
from tunemq._runtime.unpickling import Unpickler

# These keep a whole error within 30 lines, counting the agent's six frames, the caller's own frame
# and the notes.
_MOST_MESSAGE_LINES = 6
_MOST_DETAIL_LINES = 15
_FRAME = re.compile(
    r"^(?P<file>\S.*):(?P<line>\d+)(?: in (?P<name>.+))?(?:\n  (?P<code>.*))?$", re.M
)
_LIBRARY_FRAME = re.compile(
    r'^( *)File "[^"\n]*(?:/lib(?:64)?/python3|-packages/|/tunemq/_|<frozen ).*\n(?:\1 +.*\n)?',
    re.M,
)
_EMPTY_THREAD = re.compile(r"^.*\(most recent call last\):\n(?! *File )", re.M)


def describe_group(group: ErrorGroup) -> str:
    return f"{counted(group.count, 'trial')} failed with {describe_error(group)}"


def exception_for(experiment: Experiment, results: Results, workdir: str) -> Exception:
    """The exception that `fit` raises. Its `__traceback__` has the user's frames in the trial."""
    ending = f"'{results.name}' failed: {results.reason}"
    if not results.errors:
        return TrialFailed(ending)
    group = results.errors[0]
    others = sum(other.count for other in results.errors[1:])
    also = f", and {others} otherwise" if others else ""
    notes = [
        f"{counted(group.count, 'trial')} failed this way{also}. {ending}",
        f"Full output: {experiment.link.short_command('logs', results.name, group.trials[0])}",
    ]
    if command := results[group.trials[0]].rerun_command:
        notes.insert(1, f"Run it again: {command}")
    return exception_of_group(experiment, group, notes, workdir)


def exception_of_group(
    experiment: Experiment, group: ErrorGroup, notes: list[str], workdir: str
) -> Exception:
    """The exception of the group's first trial, with `notes` below its message."""
    own, _, cause = group.traceback.partition("\ncaused by ")
    error = _rebuild_exception(experiment, group) if group.kind == "exception" else None
    if error is None:
        return TrialFailed("\n".join([describe_error(group), *notes]), group)
    if cause:
        reason = group.message.rpartition("(caused by ")[2].removesuffix(")")
        where = _indented(cause.partition("\n")[2])
        notes.insert(0, f"Caused by {_shortened(reason, 1)}\n{where}")
    earlier = getattr(error, "__notes__", [])[:2]
    vars(error)["__notes__"] = [*(_shortened(str(n), 1) for n in earlier), *map(printable, notes)]
    return error.with_traceback(_as_traceback(own, workdir))


def describe_error(group: ErrorGroup) -> str:
    text = _shortened(str(group), _MOST_MESSAGE_LINES)
    log_tail = "\n".join(group.log_tail.splitlines()[-_MOST_MESSAGE_LINES:])
    if detail := group.traceback or (log_tail if group.kind == "exit" else ""):
        text += "\n" + _indented(_shortened(_without_library_frames(detail), _MOST_DETAIL_LINES))
    return printable(text)


def _without_library_frames(stacks: str) -> str:
    """Drops library frames from a hung trial's stacks, and the threads that have no others."""
    kept = _LIBRARY_FRAME.sub("", stacks + "\n")
    return _EMPTY_THREAD.sub("", kept).rstrip() if 'File "' in kept else stacks


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())


def _shortened(text: str, most: int) -> str:
    lines = text.splitlines()
    if len(lines) <= most:
        return "\n".join(lines)
    if most == 1:
        return f"{lines[0]} ..."
    return "\n".join([*lines[: most - 1], f"... and {counted(len(lines) - most + 1, 'more line')}"])


def _rebuild_exception(experiment: Experiment, group: ErrorGroup) -> Exception | None:
    for error in _candidate_exceptions(experiment, group):
        with contextlib.suppress(Exception):
            if type(error).__name__ != group.type.rpartition(".")[2]:
                continue
            if len(str(error).splitlines()) > _MOST_MESSAGE_LINES:
                error.args = (_shortened(str(error), _MOST_MESSAGE_LINES),)
            if len(str(error).splitlines()) <= _MOST_MESSAGE_LINES:
                return error
    return None


def _candidate_exceptions(experiment: Experiment, group: ErrorGroup) -> Iterator[Exception]:
    """Yields the exception as each worker pickled it, and then as made from its name and text."""
    number = group.trials[0]
    attempts = experiment.detail(number)["attempts"]
    for rank, worker in enumerate(attempts[-1]["workers"] if attempts else []):
        try:
            if "artifacts" in worker:
                folder = experiment.pull(number, f"--rank={rank}")
                yield from unpickled_errors(*load_object(folder / ERROR_FILE))
        except (OSError, TunemqError):
            continue
    # A script's error, or one from a worker that was ended before it could store its own.
    kind = getattr(builtins, group.type, None)
    if isinstance(kind, type) and issubclass(kind, Exception):
        error = kind.__new__(kind)
        error.args = (_Verbatim(group.message) if kind is KeyError else group.message,)
        if str(error) == group.message:
            yield error


class _Verbatim(str):
    """A KeyError shows the `repr` of its argument, which this text already is."""

    __repr__ = str.__str__


def unpickled_errors(text: str, forms: list[bytes]) -> Iterator[Exception]:
    for form in forms:
        try:
            error = Unpickler(io.BytesIO(form)).load()
            if isinstance(error, tuple):
                kind, arguments, attributes = error
                error = kind.__new__(kind)
                error.args = arguments
                vars(error).update(attributes)
            is_faithful = isinstance(error, Exception) and str(error) == text
        except Exception:
            continue
        if is_faithful:
            yield error


def _as_traceback(text: str, workdir: str) -> TracebackType | None:
    """Builds real frames from the text, so that debuggers, notebooks and test runners show them."""
    frames = None
    for place in reversed(list(_FRAME.finditer(text))):
        file, line = os.path.join(workdir, place["file"]), int(place["line"])
        if linecache.getline(file, line).strip() != place["code"]:
            # The file is not in `workdir`, or differs from the one that the trial ran.
            file = place["file"]
            if linecache.getline(file, line).strip() != place["code"]:
                file = f"{file} (on the agent)"
                lines = linecache.getlines(file)
                lines += ["\n"] * (line - len(lines))
                lines[line - 1] = f"{place['code'] or ''}\n"
                linecache.cache[file] = (0, None, lines, file)
        frames = _make_frame(file, line, place["name"] or "<module>", frames)
    return frames


def _make_frame(file: str, line: int, name: str, inner: TracebackType | None) -> TracebackType:
    # The failing expression is as wide as the line, so that Python marks no part of it.
    source = linecache.getline(file, line).rstrip().encode()
    indent = len(source) - len(source.lstrip())
    tree = ast.parse("raise RuntimeError")
    for node in ast.walk(tree.body[0]):
        vars(node).update(
            lineno=line, end_lineno=line, col_offset=indent, end_col_offset=len(source)
        )
    try:
        exec(compile(tree, file, "exec").replace(co_name=name), {})
    except RuntimeError as error:
        raised = error.__traceback__ and error.__traceback__.tb_next
        assert raised is not None
        return TracebackType(inner, raised.tb_frame, raised.tb_lasti, line)
    raise AssertionError("the code raises")
