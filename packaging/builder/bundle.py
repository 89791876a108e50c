"""Compiles tunemq and gathers a bundle: a folder that holds it and runs from anywhere.

    bin/                            tunemq and tunemq-supervisor
    lib/tunemq/                     the libraries that they load
    libexec/tunemq/valkey-server
    share/licenses/                 the notices of all these
    tunemq-launcher                 for the wheel alone

It also has whatever else CMake installs. Built against the system's libraries, it has none of the
third parties' files.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .libraries import LOADED_BY_NAME, LibraryFolder
from .notices import write_notices
from .toolchain import SOURCE, Runtime, Toolchain

LAUNCHER = "tunemq-launcher"
#: What to build for each of CMake's install components.
_TARGETS = {
    "program": ["tunemq", "tunemq-supervisor"],
    "launcher": [LAUNCHER],
    "development": ["tunemq_shared"],
}
#: Compiling one target takes up to this many bytes of memory.
_MEMORY_PER_JOB = 2 << 30


def configure(toolchain: Toolchain, build: Path) -> bool:
    """Returns whether the toolchain has all that the build needs. CMake says what is missing."""
    words = [toolchain.cmake, "--log-level=WARNING", "-S", str(SOURCE), "-B", str(build)]
    words += [*toolchain.cmake_arguments, "-DTUNEMQ_TESTS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib"]
    words += ["-DCMAKE_INSTALL_MESSAGE=NEVER"]
    words += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    if toolchain.runtime:
        # The user's flags are meant for the system's compiler and libraries.
        for name in ("CPATH", "CPLUS_INCLUDE_PATH", "CXXFLAGS", "LDFLAGS", "LIBRARY_PATH"):
            os.environ.pop(name, None)
    return subprocess.run(words, stdout=sys.stderr, check=False).returncode == 0


def build_bundle(toolchain: Toolchain, build: Path, *, with_library: bool) -> Path:
    """Compiles in the configured folder `build`, and returns the bundle, which is inside it."""
    components = ["program", "launcher", *(["development"] if with_library else [])]
    targets = [target for component in components for target in _TARGETS[component]]
    bundle = build / "bundle"
    shutil.rmtree(bundle, ignore_errors=True)

    def cmake(*arguments: str | Path) -> None:
        if subprocess.run([toolchain.cmake, *arguments], stdout=sys.stderr, check=False).returncode:
            raise SystemExit("The build of tunemq failed; its messages are above.")

    cmake("--build", build, "--parallel", _job_count(), "--target", *targets)
    for component in components:
        cmake("--install", build, "--prefix", bundle, "--component", component)
    if toolchain.runtime:
        _add_runtime(bundle, toolchain.runtime)
    return bundle


def _job_count() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    jobs = max(1, min(len(os.sched_getaffinity(0)), memory // _MEMORY_PER_JOB))
    return os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(jobs)


def _add_runtime(bundle: Path, runtime: Runtime) -> None:
    own_files = [bundle / LAUNCHER, *bundle.glob("bin/*"), *bundle.glob("lib/libtunemq.so.*")]
    libraries = LibraryFolder(bundle / "lib/tunemq", runtime)
    for file in own_files:
        if not file.is_symlink():
            libraries.adopt(file)
    for name in LOADED_BY_NAME:
        libraries.add(name)
    libraries.copy(runtime.server, bundle / "libexec/tunemq/valkey-server")
    shipped = {runtime.owners[original] for original in libraries.originals}
    write_notices(bundle / "share/licenses", [*shipped, *runtime.compiled_in])
