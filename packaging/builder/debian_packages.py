"""Unpacks Debian's packages, of any architecture, in a folder. None of their scripts runs.

apt runs with lists of its own, so the system gains no architecture and no package.

Usage: scripts/run-builder debian_packages FOLDER ARCHITECTURE PACKAGE...
"""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .toolchain import Package, cache_folder


def unpack(root: Path, architecture: str, names: Sequence[str]) -> dict[Path, Package]:
    """Fills `root` with the packages and their dependencies. Returns each file with its package."""
    archives = _download(cache_folder() / "apt" / root.name, architecture, names)
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    owners: dict[Path, Package] = {}
    for archive in archives:
        owners |= _unpack_archive(archive, root)
    _keep_links_inside(root)
    return owners


def _output(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def _download(state: Path, architecture: str, names: Sequence[str]) -> list[Path]:
    """Uses the mirror and the release of this system, and that release's backports."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = ["indextargets", "--no-release-info", "--format=$(REPO_URI)", f"Release: {release}"]
    mirrors = _output("apt-get", *query).split()
    if not mirrors:
        raise SystemExit(f"apt knows no mirror of Debian {release}; the cross-build needs one.")
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    (state / "sources.list").write_text(
        "".join(f"deb {mirrors[0]} {release}{suite} main\n" for suite in ("", "-backports"))
    )
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": state,
        "Dir::State::status": state / "status",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _output(*apt, "update")
    _output(*apt, "autoclean")
    _output(*apt, "install", "--download-only", "--no-install-recommends", *names)
    return sorted(state.glob("archives/*.deb"))


def _unpack_archive(archive: Path, root: Path) -> dict[Path, Package]:
    name, version = _output("dpkg-deb", "--show", archive).split()
    name = name.partition(":")[0]
    files = _output("dpkg-deb", "--vextract", archive, root).splitlines()
    package = Package(
        name=name,
        version=version,
        provenance=f"Source: in Debian, `apt-get source {name}={version}`.",
        licence_files=(root / "usr/share/doc" / name / "copyright",),
    )
    return {root / file: package for file in files}


def _keep_links_inside(root: Path) -> None:
    """Makes absolute symbolic links relative, since they would lead to this system's own files."""
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


if __name__ == "__main__":
    unpack(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:])
