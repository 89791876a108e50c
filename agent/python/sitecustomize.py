"""Prepares every Python interpreter in a trial, although the trial knows nothing of tunemq.

The agent puts this file's folder first on PYTHONPATH, so Python imports it at start-up. It lets
the supervisor read the trial's stacks, makes `breakpoint()` explain itself, and starts the capture
of metrics. It then imports the `sitecustomize` that it hides, if the user has one.

Every trial pays for this file, so it imports as little as it can.
"""

import os
import sys

from _tunemq_import_hooks import call_after_import

# Above the descriptors that a program opens, and that a shell's redirections name.
FIRST_SPARE_DESCRIPTOR = 200
OLDEST_PYTHON_FOR_CAPTURE = 0x03080000


def dump_stacks_on_signal() -> None:
    """TUNEMQ_STACKS holds `SIGNAL:PATH`. At that signal, all stacks are appended to that file."""
    import faulthandler
    import fcntl

    signal_number, _, path = os.environ["TUNEMQ_STACKS"].partition(":")
    opened = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR)
    finally:
        os.close(opened)
    faulthandler.register(int(signal_number), descriptor, all_threads=True)


def refuse_to_debug(*args: object, **kwargs: object) -> None:
    raise RuntimeError(
        "this trial reached a breakpoint, but has no terminal for a debugger; "
        "run one trial in the foreground with `tunemq try SPEC`, or with Tuner.try_one() in Python"
    )


def explain_breakpoints() -> None:
    """With /dev/null as its input, pdb would fail with a bare `BdbQuit`.

    `breakpoint()` calls `pdb.set_trace`, unless PYTHONBREAKPOINT says otherwise.
    """
    if os.path.samestat(os.fstat(0), os.stat(os.devnull)):
        call_after_import("pdb", lambda pdb: setattr(pdb, "set_trace", refuse_to_debug))


def import_hidden_sitecustomize() -> None:
    """Takes this folder off `sys.path`, and imports the next module that has this one's name."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)


def start_capture() -> None:
    # An older Python could not even compile the package.
    if "TUNEMQ_CAPTURE" in os.environ and sys.hexversion >= OLDEST_PYTHON_FOR_CAPTURE:
        import _tunemq_capture

        _tunemq_capture.watch_imports()


for prepare in (dump_stacks_on_signal, explain_breakpoints, start_capture):
    # contextlib.suppress is avoided here, because importing it takes time.
    try:  # noqa: SIM105
        prepare()
    except (ImportError, KeyError, OSError, RuntimeError, ValueError):
        pass  # The trial can run without any of these preparations.
import_hidden_sitecustomize()
