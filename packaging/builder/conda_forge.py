"""A compiler, the libraries and Valkey from conda-forge, which need neither root nor conda."""

import hashlib
import json
import platform
from pathlib import Path

from .conda_environment import conda_platform, install
from .toolchain import SOURCE, Package, Runtime, Toolchain, cache_folder, read_group

_LISTING = SOURCE / "packaging/conda-forge.txt"

#: The modules of D3 that the dashboard calls, each after those that it needs.
_D3_MODULES = [
    "array",
    "collection",
    "color",
    "format",
    "interpolate",
    "time",
    "time-format",
    "scale",
]
#: The dashboard is written for Debian's D3 3. conda-forge has D3 5, which renamed these.
_D3_OLD_NAMES = """
d3.scale = {linear: d3.scaleLinear, log: d3.scaleLog};
d3.time = {scale: d3.scaleTime, format: d3.timeFormat};
"""


def toolchain() -> Toolchain:
    """Installs the environment, unless an earlier build has done so."""
    groups = {
        group: [spec.format(platform=conda_platform()) for spec in read_group(_LISTING, group)]
        for group in ("tool", "shared", "static")
    }
    digest = hashlib.sha256(repr((groups, _D3_MODULES, _D3_OLD_NAMES)).encode()).hexdigest()
    prefix = cache_folder() / f"conda-forge-{digest[:12]}"
    install(
        prefix,
        groups["tool"] + groups["shared"],
        without_dependencies=groups["static"],
        # Without this, hwloc gets a build of libxml2 that loads ICU.
        constraints=["icu <0"],
    )
    if not (prefix / "share/d3/copyright").exists():
        _assemble_d3(prefix)

    owners = _owners(prefix)
    static = {spec.split()[0] for spec in groups["static"]}
    return Toolchain(
        cmake=str(prefix / "bin/cmake"),
        cmake_arguments=["-G", "Ninja", "--toolchain", str(SOURCE / "cmake/conda-forge.cmake")],
        runtime=Runtime(
            root=prefix,
            library_folders=[prefix / "lib"],
            server=prefix / "bin/valkey-server",
            owners=owners,
            compiled_in=[package for package in set(owners.values()) if package.name in static],
            strip=str(prefix / f"bin/{platform.machine()}-conda-linux-gnu-strip"),
            patchelf=str(prefix / "bin/patchelf"),
        ),
    )


def _assemble_d3(prefix: Path) -> None:
    """Writes the script and the licence that cmake/conda-forge.cmake names."""
    modules = {name: prefix / f"lib/node_modules/d3/node_modules/d3-{name}" for name in _D3_MODULES}
    scripts = [(path / f"dist/d3-{name}.min.js").read_bytes() for name, path in modules.items()]
    licences = dict.fromkeys((path / "LICENSE").read_bytes() for path in modules.values())
    folder = prefix / "share/d3"
    folder.mkdir(exist_ok=True)
    (folder / "d3.min.js").write_bytes(b"\n".join([*scripts, _D3_OLD_NAMES.encode()]))
    (folder / "copyright").write_bytes(b"\n".join(licences))


def _owners(prefix: Path) -> dict[Path, Package]:
    owners: dict[Path, Package] = {}
    for metadata in prefix.glob("conda-meta/*.json"):
        record = json.loads(metadata.read_bytes())
        files = [prefix / file for file in record["files"]]
        licences = sorted(Path(record["extracted_package_dir"], "info/licenses").rglob("*"))
        if record["name"] == "d3":
            licences = [prefix / "share/d3/copyright"]
        # GCC's libraries install their licence, where other packages keep it with their metadata.
        licences += [file for file in files if "/share/licenses/" in str(file)]
        # That is only their exception to the GPL, whose text comes with the linker.
        if "GCC-exception" in record.get("license", ""):
            licences += cache_folder().glob("packages/ld_impl_*/info/licenses/COPYING3")
        package = Package(
            name=record["name"],
            version=record["version"],
            provenance=f"Licence: {record.get('license')}\n"
            f"Source: the recipe in conda-forge's package {metadata.stem} names it.",
            licence_files=tuple(file for file in licences if file.is_file()),
        )
        owners |= dict.fromkeys(files, package)
    return owners


if __name__ == "__main__":
    # scripts/build asks for the environment's folder of programs.
    print(Path(toolchain().cmake).parent)
