"""Runs a pickled function or class as a trial: `python -m tunemq._worker PAYLOAD`.

The agent's fork server calls `load` once. It then calls the result for each trial, either in a fork
or in its own process.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import linecache
import os
import pickle
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tunemq._runtime.lines import encode_result
from tunemq._runtime.outcome import ERROR_FILE, VALUE_FILE, save_object, split_result
from tunemq._runtime.payload import LOADING_VARIABLE, Header, Objects, rebuild_params
from tunemq._runtime.reporter import Pruned, Reporter, TrialStopped, begin_trial

PAYLOAD_VARIABLE = "TUNEMQ_PAYLOAD"
# Well below the limit of a line on the report socket, however its characters are escaped.
_MOST_ERROR_CHARACTERS = 50_000
_OWN_PACKAGES = ("tunemq", "tunemq._runtime")


class Function:
    """An unpickled payload. Calling it runs one trial, and returns the exit status."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.header = Header.decode(file.readline())
            _extend_import_path(self.header.imports)
            # The user's modules may parse the script's arguments when they are imported.
            sys.argv[1:] = self.header.arguments
            unpickler = pickle.Unpickler(file)
            self.objects: Objects = unpickler.load()
            self.trainable: Any = unpickler.load()
            self.script: dict[str, object]
            self.script, sources = unpickler.load()
        # A notebook's cells, and a script on another machine, have no file to quote in a traceback.
        for name, lines in sources.items():
            linecache.cache[name] = (0, None, lines, name)
        self._may_return_value = may_return_value(self.trainable)
        if self.header.stepping:
            import tunemq._runtime.stepping  # noqa: F401  # Once, and not in every fork.

    def __call__(self) -> int:
        reporter = begin_trial()
        try:
            self._send_result(reporter, self._run(reporter))
        except TrialStopped:
            pass
        except Pruned as pruned:
            reporter.prune(str(pruned))
        except SystemExit as request:
            if request.code not in (None, 0):
                return _report_failure(reporter, request)
        except BaseException as error:
            return _report_failure(reporter, error)
        return 0

    def rehearse(self) -> None:
        """Runs the code around a trial with no effect, so that each fork finds it warmed up."""
        import tunemq._space  # noqa: F401  # A trial that calls `suggest` needs it.

        params = rebuild_params(Reporter().context.params, self.header.paths, self.objects)
        encode_result(split_result(float(len(params)), self.header.objectives)[0])

    def _run(self, reporter: Reporter) -> object:
        params = rebuild_params(reporter.context.params, self.header.paths, self.objects)
        reporter.may_return_value = self._may_return_value
        reporter.objects = self.objects
        header = self.header
        return call_trainable(self.trainable, params, reporter, header.objectives, header.stepping)

    def _send_result(self, reporter: Reporter, result: object) -> None:
        # What a class's `result` returns is never a score: its steps have given those.
        objectives = [] if self.header.stepping else self.header.objectives
        metrics, holds_more = split_result(result, objectives)
        if holds_more:
            try:
                save_object(result, _in_trial_folder(VALUE_FILE))
            except (TypeError, AttributeError, pickle.PicklingError) as error:
                raise TypeError(f"what the trial returned cannot be pickled: {error}") from None
        if reporter.is_past_max_step:
            metrics = {name: value for name, value in metrics.items() if name not in objectives}
        reporter.finish(metrics)


def call_trainable(
    trainable: Any,
    params: dict[str, Any],
    reporter: Reporter,
    objectives: Sequence[str],
    stepping: Mapping[str, Any],
) -> object:
    """Calls a function, or steps a class. `stepping` is empty for a function."""
    if not stepping:
        return trainable(params)
    from tunemq._runtime.stepping import Stepper

    return Stepper(reporter, objectives, **stepping).run(trainable(), params)


def may_return_value(function: Any) -> bool:
    """False only if the function's code shows that it always returns None."""
    while isinstance(function, functools.partial):
        function = function.func
    if not isinstance(function, (types.FunctionType, types.MethodType)):
        return True
    none_is_on_top = False
    for instruction in dis.get_instructions(function):
        if instruction.opname == "RETURN_CONST" and instruction.argval is not None:
            return True
        if instruction.opname == "RETURN_VALUE" and (
            instruction.is_jump_target or not none_is_on_top
        ):
            return True
        none_is_on_top = instruction.opname == "LOAD_CONST" and instruction.argval is None
    return False


def _extend_import_path(folders: list[str]) -> None:
    workdir = os.environ.get("TUNEMQ_WORKDIR", os.getcwd())
    found = [os.path.normpath(os.path.join(workdir, folder)) for folder in folders]
    sys.path[:] = dict.fromkeys([*filter(os.path.exists, found), *sys.path])


def _in_trial_folder(name: str) -> str:
    return os.path.join(os.environ.get("TUNEMQ_TRIAL_DIR", "."), name)


def _report_failure(reporter: Reporter, error: BaseException) -> int:
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in _OWN_PACKAGES:
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    print(text, end="", file=sys.stderr, flush=True)
    if not reporter.connected:
        return 1
    # The pickle comes first, since the agent may end the trial once it has heard of the error. If
    # it cannot be made, the caller still gets the text.
    with contextlib.suppress(Exception):
        save_object(pack_error(error), _in_trial_folder(ERROR_FILE))
    reporter.write({"error": describe_error(error, text)})
    return 1


def describe_error(error: BaseException, traceback: str) -> dict[str, str]:
    try:
        message = str(error)
    except Exception:
        message = ""
    return {
        "type": type(error).__name__,
        "message": message[:_MOST_ERROR_CHARACTERS],
        "traceback": traceback[-_MOST_ERROR_CHARACTERS:],
    }


def pack_error(error: BaseException) -> tuple[str, list[bytes]]:
    """The error's text, and three ways to pickle it. The plain one fails with some `__init__`s."""
    import cloudpickle

    forms = []
    for form in (error, (type(error), error.args, vars(error)), (type(error), (str(error),), {})):
        with contextlib.suppress(Exception):
            forms.append(cloudpickle.dumps(form))
    return str(error), forms


def _install_main_module(names: dict[str, object]) -> None:
    """`multiprocessing` pickles a script's functions by name, and looks them up in `__main__`."""
    script = types.ModuleType("__main__")
    # A child that is spawned, not forked, runs the module of this spec as `__mp_main__`.
    script.__spec__ = __spec__
    vars(script).update(names)
    sys.modules["__main__"] = script


def load(payload_path: str) -> Callable[[], int]:
    """Unpickles once. If that fails, each trial fails with that error."""
    os.environ[PAYLOAD_VARIABLE] = payload_path = os.path.abspath(payload_path)
    os.environ[LOADING_VARIABLE] = "1"
    try:
        function = Function(payload_path)
    except Exception as error:
        cause = error
        return lambda: _report_failure(begin_trial(), cause)
    finally:
        del os.environ[LOADING_VARIABLE]
    _install_main_module(function.script)
    return function


if __name__ == "__main__":
    sys.exit(load(sys.argv[1])())
elif __name__ == "__mp_main__":
    globals().update(Function(os.environ[PAYLOAD_VARIABLE]).script)
