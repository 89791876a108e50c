"""Copies the shared libraries that programs load to one folder, and makes the programs load those.

Each library gets a private name, and each file finds the folder by a path relative to itself. So
LD_LIBRARY_PATH is neither needed nor able to put another library in the place of ours, and a C++
program that links libtunemq may link its own ZeroMQ or fmt as well.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from .toolchain import Runtime

#: The broker loads these with dlopen, for S3 and for TLS to Redis, so they keep their names.
LOADED_BY_NAME = ("libcurl.so.4", "libssl.so.3")

_GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d")
#: OpenSSL and others look for settings and plug-ins in the folder where they were installed. On a
#: user's machine anyone might create that one, so they are pointed to this, which never exists.
_NOWHERE = b"/nonexistent"


class LibraryFolder:
    def __init__(self, path: Path, runtime: Runtime) -> None:
        self._path = path
        self._runtime = runtime
        #: The files of the runtime that have been copied, by their real paths.
        self.originals: set[Path] = set()
        path.mkdir(parents=True, exist_ok=True)

    def adopt(self, file: Path) -> None:
        """Makes a program or library load all that it needs, apart from glibc, from this folder."""
        self._forget_root(file)
        subprocess.run([self._runtime.strip, "--strip-unneeded", file], check=True)
        self._patch(file, "--remove-rpath")
        needed = self._patch(file, "--print-needed").split()
        bundled = [name for name in needed if not _GLIBC.fullmatch(name)]
        renames = [word for name in bundled for word in ("--replace-needed", name, self.add(name))]
        if renames:
            self._patch(file, *renames)
            relative = os.path.relpath(self._path, file.parent)
            # Unlike a RUNPATH, an RPATH goes before LD_LIBRARY_PATH.
            self._patch(file, "--force-rpath", "--set-rpath", f"$ORIGIN/{relative}")

    def copy(self, original: Path, target: Path) -> None:
        """Copies a program or library of the runtime, and adopts the copy."""
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, target)
        target.chmod(0o755)
        self.originals.add(original.resolve())
        self.adopt(target)

    def add(self, name: str) -> str:
        """Copies a library, unless it is here already, and returns the name that it has here."""
        own_name = name if name in LOADED_BY_NAME else name.replace(".so", "-tunemq.so", 1)
        target = self._path / own_name
        if not target.exists():
            self.copy(self._find(name), target)
            self._patch(target, "--set-soname", own_name)
        return own_name

    def _find(self, name: str) -> Path:
        for folder in self._runtime.library_folders:
            if (folder / name).exists():
                return folder / name
        raise SystemExit(f"The programs load {name}, which is not in {self._runtime.root}.")

    def _forget_root(self, file: Path) -> None:
        """Replaces the root's name in each C string, which is padded to keep its length."""
        root = bytes(self._runtime.root)

        def replace(string: re.Match[bytes]) -> bytes:
            return string[0].replace(root, _NOWHERE).ljust(len(string[0]), b"\0")

        file.write_bytes(re.sub(re.escape(root) + rb"[^\0]*", replace, file.read_bytes()))

    def _patch(self, file: Path, *arguments: str) -> str:
        words = [self._runtime.patchelf, *arguments, str(file)]
        return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
