"""Gives the symbol versions of a bundle's own C++ runtime private names.

auditwheel reads each version named GLIBCXX_* or CXXABI_* as a demand on the system's libstdc++,
even when a library inside the wheel defines it. It would then tag the wheel for systems whose
compiler is as new as ours, although the programs take only glibc from the system. The versions of
glibc keep their names, so auditwheel still checks all that is asked of the system.
"""

import io
import re
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

#: Each new prefix is as long as the old one, so nothing in a file moves.
_PREFIXES = {b"GLIBCXX_": b"TUNECXX_", b"CXXABI_": b"TMQABI_"}
_VERSION = re.compile(rb"(?<=\0)(GLIBCXX_|CXXABI_)([\w.]+)(?=\0)")


def rename_runtime_versions(file: Path) -> None:
    """Must be applied to every program and library of a bundle, or to none."""
    content = bytearray(file.read_bytes())
    elf = ELFFile(io.BytesIO(content))
    spans = {
        section.name: slice(section["sh_offset"], section["sh_offset"] + section["sh_size"])
        for section in elf.iter_sections()
    }
    # The tables of defined and of needed versions hold a hash beside each name.
    tables = [spans[name] for name in (".gnu.version_d", ".gnu.version_r") if name in spans]
    names = spans[".dynstr"]
    for prefix, number in _VERSION.findall(content[names]):
        old, new = bytes(prefix + number), _PREFIXES[bytes(prefix)] + number
        content[names] = content[names].replace(b"\0%b\0" % old, b"\0%b\0" % new)
        for table in tables:
            content[table] = content[table].replace(_hash(old), _hash(new))
    file.write_bytes(content)


def _hash(name: bytes) -> bytes:
    return int(ELFHashTable.elf_hash(name)).to_bytes(4, "little")
