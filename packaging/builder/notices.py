"""Writes the licence notices of the third parties' code that is shipped."""

import re
from collections.abc import Iterable
from pathlib import Path

from .toolchain import Package

#: Debian's notices refer to the texts of common licences rather than hold them.
_COMMON_LICENCE = re.compile(rb"/usr/share/common-licenses/[\w.-]*\w")


def write_notices(folder: Path, packages: Iterable[Package]) -> None:
    """Writes one file for each package."""
    folder.mkdir(parents=True, exist_ok=True)
    for package in packages:
        if not package.licence_files:
            raise SystemExit(f"The package {package.name} has no licence notice to ship with it.")
        texts = [file.read_bytes() for file in package.licence_files]
        common = {Path(name.decode()) for text in texts for name in _COMMON_LICENCE.findall(text)}
        texts += [file.read_bytes() for file in sorted(common) if file.is_file()]
        heading = f"{package.name} {package.version}\n{package.provenance}\n".encode()
        (folder / f"{package.name}.txt").write_bytes(b"\n".join([heading, *texts]))
