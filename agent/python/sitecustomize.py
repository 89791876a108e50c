"""Lets the supervisor read the stacks of a Python trial that knows nothing of tunemq.

The agent puts this file's folder first on PYTHONPATH, so every interpreter in a trial imports it
at start-up. It then steps aside for the `sitecustomize` that it hides, if there is one.
"""

import os
import sys

# Above the descriptors that a program opens, and that a shell's redirections name.
FIRST_SPARE_DESCRIPTOR = 200


def answer_with_stacks() -> None:
    import faulthandler
    import fcntl

    number, _, path = os.environ["TUNEMQ_STACKS"].partition(":")
    low = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        descriptor = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR)
    finally:
        os.close(low)
    faulthandler.register(int(number), descriptor, all_threads=True)


def step_aside() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


# Without contextlib.suppress, whose import would slow the start of every trial.
try:  # noqa: SIM105
    answer_with_stacks()
except (ImportError, KeyError, OSError, RuntimeError, ValueError):
    pass  # A trial runs as well without its stacks.
step_aside()
