"""Debian's cross-compiler, with Debian's arm64 libraries and Valkey unpacked in a folder."""

from .debian_packages import unpack
from .toolchain import SOURCE, Runtime, Toolchain, cache_folder, read_group

_TRIPLET = "aarch64-linux-gnu"
#: The packages whose code is inside our own programs.
_COMPILED_IN = (
    "cppzmq-dev",
    "libarchive-dev",
    "libboost1.",
    "libcli11-dev",
    "libeigen3-dev",
    "libjs-d3",
    "libmsgpack-cxx-dev",
    "nlohmann-json3-dev",
)


def toolchain() -> Toolchain:
    wanted = read_group(SOURCE / "scripts/packages.txt", "build")
    libraries = [name for name in wanted if name.endswith("-dev") or name.startswith("lib")]
    root = cache_folder() / "debian-arm64"
    owners = unpack(root, "arm64", [*libraries, "libacl1-dev", "libzstd-dev", "valkey-server"])
    return Toolchain(
        cmake_arguments=[
            *("-G", "Ninja", "--toolchain", str(SOURCE / "cmake/debian-arm64.cmake")),
            f"-DCMAKE_SYSROOT={root}",
        ],
        runtime=Runtime(
            root=root,
            library_folders=[root / "usr/lib" / _TRIPLET, root / "lib" / _TRIPLET],
            server=root / "usr/bin/valkey-server",
            owners=owners,
            compiled_in=[one for one in set(owners.values()) if one.name.startswith(_COMPILED_IN)],
            strip=f"{_TRIPLET}-strip",
            patchelf="patchelf",
        ),
    )
