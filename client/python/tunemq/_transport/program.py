"""Runs the `tunemq` program: single commands, and the process of a local broker or agent."""

from __future__ import annotations

import atexit
import collections
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunemq._errors import InvalidError, SetupError, TunemqError, flags_to_keywords
from tunemq._transport.wire import Fields, to_json

# The keys of a spec that say what its trials run.
PROGRAM_KEYS = {"command", "script", "function"}

_PACKAGE = Path(__file__).resolve().parents[1]
_BAD_USAGE = 2
# Debian's package for each library, where that is not simply its name and version.
_LIBRARY_PACKAGES = {
    "libhiredis": "libhiredis{}",
    "libre2": "libre2-{}",
    "libyaml-0": "libyaml-0-{}",
}


def find_program() -> str:
    """Looks in TUNEMQ_BINARY, in the wheel, in a checkout's build folder, and then on PATH."""
    if named := os.environ.get("TUNEMQ_BINARY"):
        if found := shutil.which(named):
            return os.path.abspath(found)
        raise SetupError(f"TUNEMQ_BINARY is {named}, and that is not a program")
    folders = [
        _PACKAGE / "_bundle/bin",
        _PACKAGE.parents[2] / "build/bin" if _PACKAGE.match("client/python/tunemq") else "",
        os.environ.get("PATH", ""),
    ]
    if found := shutil.which("tunemq", path=os.pathsep.join(str(f) for f in folders if f)):
        return os.path.abspath(found)
    raise SetupError(
        "the tunemq program is missing; install the package with pip, or name it in TUNEMQ_BINARY"
    )


def name_in_shell() -> str:
    """`tunemq` if a shell finds our program under that name, and otherwise its path."""
    program, on_path = find_program(), shutil.which("tunemq")
    # The wheel installs a launcher for its program among this Python's scripts.
    is_bundled = Path(program).is_relative_to(_PACKAGE)
    ours = os.path.join(sysconfig.get_path("scripts"), "tunemq") if is_bundled else program
    is_found = on_path is not None and os.path.realpath(on_path) == os.path.realpath(ours)
    return "tunemq" if is_found else program


def _error_from_exit(status: int, output: str) -> TunemqError:
    if missing := re.search(r"shared libraries: (lib\S+)\.so\.([\d.]+):", output):
        library, version = missing.groups()
        package = _LIBRARY_PACKAGES.get(library, library + "{}").format(version)
        return SetupError(
            f"the tunemq program needs the library {library}.so.{version}; install it, "
            f"on Debian with: sudo apt-get install {package}"
        )
    message = output.rpartition("tunemq: ")[2].strip()
    kind = InvalidError if status == _BAD_USAGE else SetupError
    return kind(message or f"the tunemq program ended with status {status}")


def run_command(*words: object, stdin: str = "") -> str:
    """Returns what it prints. If it fails, its message is raised."""
    done = subprocess.run(
        [find_program(), *map(str, words)],
        input=stdin.encode(errors="surrogateescape"),
        capture_output=True,
    )
    if done.returncode != 0:
        raise _error_from_exit(done.returncode, done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace")


def check_spec(spec: Fields, *flags: str) -> Fields:
    """Returns what `tunemq check --json` prints. This package has no copy of the spec's rules."""
    return _run_on_spec("check", spec, "--json", *flags)


def prepare_spec(spec: Fields, *flags: str) -> Fields:
    """Returns what `tunemq prepare` prints: the resolved `spec`, its `programs` and its `items`."""
    return _run_on_spec("prepare", spec, *flags)


def _run_on_spec(command: str, spec: Fields, *flags: str) -> Fields:
    try:
        printed: Fields = json.loads(
            run_command(command, "/dev/stdin", *flags, stdin=to_json(spec))
        )
    except InvalidError as error:
        message = re.sub(r"^/dev/stdin[:\d]* ", "", str(error))
        raise InvalidError(flags_to_keywords(message)) from None
    return printed


def draw_value(name: str, domain: object, seed: int | None = None) -> Any:
    """A random value of a parameter, for a program that asks for it where there is no agent."""
    seed = int.from_bytes(os.urandom(3), "big") if seed is None else seed
    spec = {"name": "draw", "search": "random", "trials": 1, "seed": seed}
    if isinstance(domain, str):
        checked = check_spec(spec, "--samples=1", "-p", f"{name}={domain}")
    else:
        checked = check_spec(spec | {"params": {name: domain}}, "--samples=1")
    return checked["samples"][0]["params"][name]


def spec_keys() -> set[str]:
    return set(json.loads(run_command("check", "--schema"))["properties"])


def scratch_folder(prefix: str) -> Path:
    """A new folder that is removed when this Python exits."""
    return Path(tempfile.mkdtemp(prefix=prefix, dir=_scratch_root()))


@functools.cache
def _scratch_root() -> str:
    folder = tempfile.mkdtemp(prefix="tunemq-")
    owner_pid = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner_pid:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def machine_flags(machine: Mapping[str, object]) -> list[str]:
    """Turns Tuner's keyword `machine` into flags of `tunemq local`."""
    flags = []
    for name, value in machine.items():
        if name == "custom" and isinstance(value, Mapping):
            flags += [f"--resource={resource}={amount}" for resource, amount in value.items()]
        elif name not in ("cpus", "gpus", "xpus", "memory"):
            raise InvalidError(f"machine takes cpus, gpus, xpus, memory and custom, not {name!r}")
        elif name in ("gpus", "xpus") and isinstance(value, int):
            raise InvalidError(f"machine's {name} is a list of ids, such as [0, 1], not a count")
        elif isinstance(value, (list, tuple)):
            flags.append(f"--{name}={','.join(map(str, value)) or 'none'}")
        else:
            flags.append(f"--{name}={value}")
    return flags


class LocalProcess:
    """A `tunemq local` process, which keeps a state folder's broker up and may run an agent.

    It exits when its stdin closes, so it never outlives this process.
    """

    def __init__(self, folder: Path, *flags: str) -> None:
        program = find_program()
        self._owner_pid = os.getpid()
        self._stderr_offset = 0
        self._output: collections.deque[str] = collections.deque()
        self._output_reader = threading.Thread(target=self._read_output, daemon=True)
        # A file, since a pipe that nobody reads would block the agent.
        self._stderr = tempfile.TemporaryFile("ab+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [program, "local", f"--dir={folder}", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=_agent_environment(),
            start_new_session=True,  # Only Python gets Ctrl-C, and `close` then stops this cleanly.
        )
        assert self._process.stdout is not None
        try:
            self.address = os.fsdecode(self._process.stdout.readline()).removesuffix("\n")
            if not self.address:
                raise _error_from_exit(self._process.wait(), self._read_stderr())
            if "--show-output" in flags:
                self._output_reader.start()
        except BaseException:
            self.close()
            raise

    def take_warnings(self) -> list[str]:
        """The lines that it has logged since the last call. Raises if it has exited."""
        if (status := self._process.poll()) is not None:
            raise _error_from_exit(status, self._read_stderr())
        return self._read_stderr().splitlines()

    def take_output(self) -> list[str]:
        """With `--show-output`, the lines that trials have printed since the last call."""
        return [self._output.popleft() for _ in range(len(self._output))]

    def close(self) -> None:
        """Waits for its trials to end. A Ctrl-C meanwhile skips their grace, and is raised."""
        if self._owner_pid != os.getpid():
            return
        interruption = None
        while self._process.poll() is None:
            try:
                # Closing its stdin would not do: a forked child of ours may have it open too.
                self._process.send_signal(signal.SIGTERM)
                self._process.wait()
            except KeyboardInterrupt as error:
                interruption = error
        if self._output_reader.is_alive():
            self._output_reader.join()
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._process.stdin.close()
        self._process.stdout.close()
        self._stderr.close()
        if interruption:
            raise interruption

    def _read_output(self) -> None:
        """Runs in a thread, so that a slow callback does not leave the pipe full."""
        for line in self._process.stdout or ():
            self._output.append(line.decode(errors="replace").removesuffix("\n"))

    def _read_stderr(self) -> str:
        text = os.pread(self._stderr.fileno(), 1 << 20, self._stderr_offset)
        self._stderr_offset += len(text)
        return text.decode(errors="replace")


def _agent_environment() -> dict[str, str]:
    """Lets trials import this package, even if it is not installed but only on `sys.path`."""
    environment = dict(os.environ)
    if _PACKAGE.parent.name not in ("site-packages", "dist-packages"):
        folders = [str(_PACKAGE.parent), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    # `redis-server` from conda lies beside the interpreter, and its environment may not be active.
    folders = [environment.get("PATH"), os.path.dirname(sys.executable)]
    environment["PATH"] = os.pathsep.join(filter(None, folders))
    return environment
