"""What a build needs to know of a compiler and its libraries."""

import os
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Package:
    """A distribution's package, as far as its licence notice needs it."""

    name: str
    version: str
    #: Whole lines that say under which licence the package is, and where its source is.
    provenance: str
    licence_files: tuple[Path, ...]


@dataclass(frozen=True)
class Runtime:
    """The third parties' files that can be shipped with the programs, and tools to prepare them."""

    #: Every file below is somewhere in this folder, whose name no shipped file may keep.
    root: Path
    library_folders: list[Path]
    server: Path
    #: The package that each file belongs to, by the file's real path.
    owners: dict[Path, Package]
    #: The packages whose code is inside our own programs.
    compiled_in: list[Package]
    strip: str
    patchelf: str


@dataclass(frozen=True)
class Toolchain:
    cmake: str = "cmake"
    cmake_arguments: list[str] = field(default_factory=list)
    #: With none, the programs load the system's libraries and start the system's server.
    runtime: Runtime | None = None


def cache_folder() -> Path:
    """Where toolchains are kept between builds. Nothing that is installed depends on it."""
    return (
        Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "tunemq-build"
    )


def read_group(listing: Path, group: str) -> list[str]:
    """The rest of each line of a list of packages that starts with the word `group`."""
    lines = (line.partition(" ") for line in listing.read_text(encoding="utf-8").splitlines())
    return [rest for first, _, rest in lines if first == group]
