"""A warm Python process: it imports once, and then runs one trial at a time for a supervisor.

    tunemq_fork_server.py script SCRIPT|-m [MODULE...]    an unmodified script, in a fork
    tunemq_fork_server.py fork|reuse PAYLOAD [MODULE...]  a pickled function, in a fork or in place

Descriptor 4 is a packet socket. A request comes with the trial's stdout, stderr and report socket,
and holds these fields between NUL bytes: the folder, the number of words, the words of the command
that would start the trial afresh, and its own variables. The replies are lines of text:

    ready           the imports are done
    forked PID
    exited PID WAIT_STATUS CPU_SECONDS PEAK_BYTES
    refused REASON  forking is unsafe, so the supervisor must run the command itself

Only a pickled function needs the tunemq package.
"""

from __future__ import annotations

import array
import atexit
import builtins
import contextlib
import gc
import importlib
import io
import os
import resource
import runpy
import socket
import sys
import types
import warnings
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from typing import NoReturn

REPORT_DESCRIPTOR = 3
SUPERVISOR_DESCRIPTOR = 4
WARM_UP_ROUNDS = 32
TRIAL_DESCRIPTORS = (1, 2, REPORT_DESCRIPTOR)
EXITING_FLAG = 0x4  # PF_EXITING, in /proc/PID/stat.
# PyArrow's allocator (so also pandas) starts this thread. A fork works without it.
HARMLESS_THREAD = "jemalloc_bg_thd"
# A subclass check against this C class is far cheaper than one against the abstract `io.IOBase`.
FILE_BASE_CLASS = io.IOBase.__mro__[1]
GPU_FILES = ("/dev/nvidia-uvm", "/dev/dxg", "/dev/kfd", "/dev/dri/render")


class Request:
    """The supervisor's order to run one trial."""

    def __init__(self, packet: bytes, descriptors: list[int]) -> None:
        self.folder, count, *rest = os.fsdecode(packet).split("\0")
        self.words = rest[: int(count)]
        self.variables = dict(entry.partition("=")[::2] for entry in rest[int(count) :])
        self.descriptors = descriptors


def receive_request(channel: socket.socket) -> Request | None:
    size = channel.recv_into(bytearray(1), 1, socket.MSG_PEEK | socket.MSG_TRUNC)
    if not size:
        return None
    descriptors = array.array("i")
    ancillary_size = socket.CMSG_SPACE(len(TRIAL_DESCRIPTORS) * descriptors.itemsize)
    packet, [(_, _, rights)], _, _ = channel.recvmsg(size, ancillary_size, socket.MSG_CMSG_CLOEXEC)
    descriptors.frombytes(rights)
    return Request(packet, list(descriptors))


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105  # contextlib.suppress would make a fork copy more pages.
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass


def detach_from_trial() -> None:
    """Closes the last trial's output and socket. /dev/null keeps their numbers in use."""
    flush_streams()
    null = os.open(os.devnull, os.O_RDWR)
    for target in TRIAL_DESCRIPTORS:
        os.dup2(null, target)
    if null > REPORT_DESCRIPTOR:
        os.close(null)


def attach_to_trial(request: Request) -> None:
    """Makes the trial's output, report socket and folder those of this process."""
    for target, source in enumerate(request.descriptors, start=TRIAL_DESCRIPTORS[0]):
        os.dup2(source, target)
        os.close(source)
    os.chdir(request.folder)


def reseed_generators() -> None:
    """Keeps forks from drawing the same numbers. The `random` module reseeds itself at a fork."""
    for name in ("numpy.random", "torch"):
        if seed := getattr(sys.modules.get(name), "seed", None):
            seed()


def fork() -> int:
    if sys.version_info < (3, 12):
        return os.fork()
    with warnings.catch_warnings():
        # Python 3.12 warns of any thread; `fork_hazard` has looked at which they are.
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


def read_text(path: str) -> str:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def other_threads() -> set[str]:
    """The names of this process's other threads, whether Python or a library has started them."""
    names = set()
    for task in os.listdir("/proc/self/task"):
        name, _, fields = (
            read_text(f"/proc/self/task/{task}/stat").partition("(")[2].rpartition(") ")
        )
        # A thread that has just been joined is listed for a moment longer, with this flag.
        if int(task) != os.getpid() and fields and not int(fields.split()[6]) & EXITING_FLAG:
            names.add(name)
    return names - {HARMLESS_THREAD}


def fork_hazard() -> str | None:
    """Why a child of this process could hang or fail, if it could."""
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}").startswith(GPU_FILES):
                return "its imports initialise a GPU, which a forked process cannot use"
    if not other_threads():
        return None
    # A library that is safe to fork, such as OpenBLAS, stops its threads at a fork. Any thread that
    # outlives one would be missing in a child, which might then wait for it for ever.
    if (child := fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    if names := other_threads():
        listed = ", ".join(sorted(names)[:3])
        return f"its imports start threads ({listed}), without which a forked process could hang"
    return None


def run_script(words: list[str]) -> int:
    """Does what the interpreter does for `python WORDS`."""
    main = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    sys.modules["__main__"] = main
    if words[0] == "-m":
        sys.argv = ["-m", *words[2:]]
        sys.path[0] = os.getcwd()
        runpy._run_module_as_main(words[1])  # type: ignore[attr-defined]
        return 0
    sys.argv = words
    main.__file__ = path = os.path.abspath(words[0])
    main.__loader__ = SourceFileLoader("__main__", path)
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", dont_inherit=True)
    exec(code, vars(main))
    return 0


def run_for_exit_status(trial: Callable[[], int]) -> int:
    """Treats an exception as the interpreter does, but leaves this file's frames out."""
    try:
        return trial()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
    return 1


def exit_fork(status: int, flush_c_streams: Callable[[], object]) -> NoReturn:
    """Exits after those parts of Python's own exit that a trial relies on.

    Tearing down every preloaded module is left out, because it takes many times as long as a fork:
    each page of memory that is touched must first be copied.
    """
    try:
        if len(sys._current_frames()) > 1 and (threading := sys.modules.get("threading")):
            threading._shutdown()
        atexit._run_exitfuncs()
        # gc.get_objects() skips frozen objects, so this finds only the files that the trial made.
        for thing in gc.get_objects():
            if issubclass(type(thing), FILE_BASE_CLASS):
                with contextlib.suppress(Exception):
                    thing.flush()
        # Run the finalisers of the script's objects, which may finish writing archives and the
        # like. Globals go in reverse order, since a finaliser may use an earlier one.
        script = vars(sys.modules["__main__"])
        if script is not globals():
            for name in reversed(list(script)):
                del script[name]
        gc.collect()
        flush_streams()
        flush_c_streams()
    finally:
        os._exit(status & 0xFF)


def find_c_flush() -> Callable[[], object]:
    """Returns a function that flushes what C extensions have printed."""
    try:
        import ctypes

        flush = ctypes.CDLL(None).fflush
    except (AttributeError, ImportError, OSError):
        return lambda: None
    return lambda: flush(None)


class Server:
    """Imports what trials need when it is made, and then runs the supervisor's requests."""

    def __init__(self, mode: str, target: str, modules: list[str]) -> None:
        self.channel = socket.socket(fileno=SUPERVISOR_DESCRIPTOR)
        self.channel.set_inheritable(False)
        self.channel.setblocking(True)
        # The values that the last trial's variables replaced. None stands for an unset variable.
        self.overridden: dict[str, str | None] = {}
        self.flush_c_streams = find_c_flush()
        self.target = target
        self.function: Callable[[], int] | None = None

        is_file = mode == "script" and target != "-m"
        folder = os.path.dirname(os.path.realpath(target)) if is_file else os.getcwd()
        if sys.path[0] == os.path.dirname(__file__):
            sys.path[0] = folder
        sys.argv = [target]
        for module in modules:
            importlib.import_module(module)
        if mode != "script":
            self.function = importlib.import_module("tunemq._worker").load(target)

    def reply(self, *words: object) -> None:
        self.channel.send(" ".join(map(str, words)).encode())

    def set_variables(self, variables: dict[str, str]) -> None:
        """Sets a trial's variables, and restores those that only the last trial had set."""
        for name in self.overridden.keys() - variables.keys():
            if (value := self.overridden.pop(name)) is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        for name, value in variables.items():
            if name not in self.overridden:
                self.overridden[name] = os.environ.get(name)
            os.environ[name] = value

    def run(self, request: Request) -> int:
        attach_to_trial(request)
        self.set_variables(request.variables)
        if self.function:
            return self.function()
        return run_script(request.words[request.words.index(self.target, 1) :])

    def warm_up(self) -> None:
        """Runs the code that each fork runs, so that Python optimises its bytecode only once."""
        rehearse_function = getattr(self.function, "rehearse", lambda: None)
        for _ in range(WARM_UP_ROUNDS):
            self.set_variables(Request(b"/\x001\x00python\x00TUNEMQ_FD=", []).variables)
            self.set_variables({})
            flush_streams()
            self.flush_c_streams()
            rehearse_function()

    def run_in_place(self, request: Request) -> None:
        before = sum(os.times()[:4])
        status = run_for_exit_status(lambda: self.run(request))
        self.flush_c_streams()
        detach_from_trial()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        self.reply("exited", os.getpid(), (status & 0xFF) << 8, sum(os.times()[:4]) - before, peak)

    def run_forked(self) -> None:
        """Runs one trial in a fork.

        The child reads the request itself, so that this process writes to few pages that they
        share. Raises `ConnectionError` once the supervisor is gone.
        """
        if (child := fork()) == 0:
            try:
                os.setpgid(0, 0)
                reseed_generators()
                if request := receive_request(self.channel):
                    self.reply("forked", os.getpid())
                    self.channel.close()
                    exit_fork(run_for_exit_status(lambda: self.run(request)), self.flush_c_streams)
            finally:
                os._exit(1)
        _, status, usage = os.wait4(child, 0)
        self.reply("exited", child, status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def serve(mode: str, target: str, *modules: str) -> int:
    server = Server(mode, target, list(modules))
    server.flush_c_streams()
    detach_from_trial()
    if mode != "reuse" and (hazard := fork_hazard()):
        server.reply("refused", hazard)
        os._exit(1)
    if mode != "reuse":
        server.warm_up()
    # A collection in a child would otherwise touch, and so copy, every page of the imports. One
    # collection here empties the free lists, which each child would otherwise do.
    gc.collect()
    gc.freeze()
    with contextlib.suppress(ConnectionError):
        server.reply("ready")
        while mode != "reuse":
            server.run_forked()
        while request := receive_request(server.channel):
            server.run_in_place(request)
    return 0


if __name__ == "__main__":
    # A trial's script takes the name `__main__`, and this module must outlive that.
    sys.modules["tunemq_fork_server"] = sys.modules[__name__]
    sys.exit(run_for_exit_status(lambda: serve(*sys.argv[1:])))
