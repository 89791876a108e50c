"""The `tunemq` program: finding it, running a command, and holding a local broker or agent."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tunemq._errors import InvalidError, SetupError, TunemqError

_PACKAGE = Path(__file__).resolve().parent
_BAD_USAGE = 2
# Debian's package for each library, where that is not simply its name and version.
_LIBRARY_PACKAGES = {
    "libhiredis": "libhiredis{}",
    "libre2": "libre2-{}",
    "libyaml-0": "libyaml-0-{}",
}


def find_program() -> str:
    if named := os.environ.get("TUNEMQ_BINARY"):
        if found := shutil.which(named):
            return os.path.abspath(found)
        raise SetupError(f"TUNEMQ_BINARY is {named}, and that is not a program")
    folders = [
        _PACKAGE.parent / "bin",  # pip install --target
        *(sysconfig.get_path("scripts", scheme) for scheme in _schemes()),
        _PACKAGE.parents[2] / "build/bin" if _PACKAGE.match("client/python/tunemq") else "",
        os.environ.get("PATH", ""),
    ]
    if found := shutil.which("tunemq", path=os.pathsep.join(str(f) for f in folders if f)):
        return os.path.abspath(found)
    raise SetupError(
        "the tunemq program is missing; install the package with pip, which builds it, "
        "or name it in TUNEMQ_BINARY"
    )


def _schemes() -> list[str]:
    return [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]


def _explain(status: int, output: str) -> TunemqError:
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


def run_command(*words: object) -> None:
    done = subprocess.run(
        [find_program(), *map(str, words)], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode != 0:
        raise _explain(done.returncode, done.stderr.decode(errors="replace"))


def machine_flags(machine: Mapping[str, object]) -> list[str]:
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


class Local:
    """A `tunemq local` process. It ends with this one, however that ends."""

    def __init__(self, folder: Path, *flags: str) -> None:
        program = find_program()
        self._owner = os.getpid()
        self._said = 0
        # A file, since a pipe that nobody reads would block the agent.
        self._stderr = tempfile.TemporaryFile("ab+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [program, "local", f"--dir={folder}", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=_environment(),
            start_new_session=True,  # Ctrl-C comes to Python, which passes it on in good order.
        )
        assert self._process.stdout is not None
        try:
            with self._process.stdout as stdout:
                self.address = os.fsdecode(stdout.readline()).removesuffix("\n")
            if not self.address:
                raise _explain(self._process.wait(), self._unread())
        except BaseException:
            self.close()
            raise

    def warnings(self) -> list[str]:
        """What it has said since the last call. Raises if it has ended."""
        if (status := self._process.poll()) is not None:
            raise _explain(status, self._unread())
        return self._unread().splitlines()

    def close(self) -> None:
        """Waits for its trials to end. A Ctrl-C meanwhile skips their grace, and is raised."""
        if self._owner != os.getpid():
            return
        interruption = None
        while self._process.poll() is None:
            try:
                # Closing its stdin would not do: a forked child of ours may have it open too.
                self._process.send_signal(signal.SIGTERM)
                self._process.wait()
            except KeyboardInterrupt as error:
                interruption = error
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._stderr.close()
        if interruption:
            raise interruption

    def _unread(self) -> str:
        text = os.pread(self._stderr.fileno(), 1 << 20, self._said)
        self._said += len(text)
        return text.decode(errors="replace")


def _environment() -> dict[str, str]:
    """Trials import this package, also where it is not installed but only on `sys.path`."""
    environment = dict(os.environ)
    if _PACKAGE.parent.name not in ("site-packages", "dist-packages"):
        folders = [str(_PACKAGE.parent), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    # `redis-server` from conda lies beside the interpreter, and its environment may not be active.
    folders = [environment.get("PATH"), os.path.dirname(sys.executable)]
    environment["PATH"] = os.pathsep.join(filter(None, folders))
    return environment
