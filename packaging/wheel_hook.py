"""Hatchling's build hook, which puts the programs into the wheel. pyproject.toml names this file.

The programs are built against the system's libraries if it has them all, a recent enough compiler
and a Redis or Valkey server. Otherwise all of that comes from conda-forge, and what the programs
need of it goes into the wheel. TUNEMQ_BUNDLE names a bundle that is built already.
"""

import contextlib
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Hatchling loads this file by its path, so its folder is not yet searched for modules.
sys.path.insert(0, str(Path(__file__).parent))

from builder import conda_forge
from builder.bundle import LAUNCHER, build_bundle, configure
from builder.toolchain import Toolchain

_FOLDERS_IN_WHEEL = ("bin", "lib/tunemq", "libexec", "share/licenses")


class ProgramsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._build_folders = contextlib.ExitStack()
        bundle = Path(os.environ.get("TUNEMQ_BUNDLE") or self._build_bundle())
        for folder in _FOLDERS_IN_WHEEL:
            if (bundle / folder).exists():
                build_data["force_include"][str(bundle / folder)] = f"tunemq/_bundle/{folder}"
        build_data["shared_scripts"][str(bundle / LAUNCHER)] = "tunemq"
        # The programs do not link Python, so one wheel serves every version of it.
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._build_folders.close()

    def _build_bundle(self) -> Path:
        has_server = shutil.which("valkey-server") or shutil.which("redis-server")
        toolchain, build = Toolchain(), self._new_build_folder()
        if not (has_server and shutil.which("cmake") and configure(toolchain, build)):
            print("This system lacks some of what tunemq needs; using conda-forge", file=sys.stderr)
            toolchain, build = conda_forge.toolchain(), self._new_build_folder()
            if not configure(toolchain, build):
                raise SystemExit("CMake failed with conda-forge's tools; its messages are above.")
        return build_bundle(toolchain, build, with_library=False)

    def _new_build_folder(self) -> Path:
        # At the same depth as build/, it shares that folder's objects in ccache.
        folder = tempfile.TemporaryDirectory(prefix="build-", dir=self.root)
        return Path(self._build_folders.enter_context(folder))
