"""Makes the wheel and the tarball of a release in dist/. scripts/build-release runs this."""

import os
import platform
import re
import subprocess
import sys
import tarfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from . import conda_forge, debian_arm64
from .bundle import LAUNCHER, build_bundle, configure
from .symbol_versions import rename_runtime_versions
from .toolchain import SOURCE

_DIST = SOURCE / "dist"


def main(machine: str) -> None:
    if machine == platform.machine():
        toolchain = conda_forge.toolchain()
    elif machine == "aarch64":
        toolchain = debian_arm64.toolchain()
    else:
        raise SystemExit(f"Cannot build for {machine}; only for this machine, or for aarch64.")
    assert toolchain.runtime
    build = SOURCE / "build-release" / toolchain.runtime.root.name
    if not configure(toolchain, build):
        raise SystemExit(1)
    bundle = build_bundle(toolchain, build, with_library=True)

    _DIST.mkdir(exist_ok=True)
    for old in [*_DIST.glob(f"tunemq-*{machine}.whl"), *_DIST.glob(f"tunemq-*{machine}.tar.gz")]:
        old.unlink()
    builder = WheelBuilder(str(SOURCE))
    # The tarball comes first. Its C++ library must share a runtime with the programs that link it.
    tarball = _make_tarball(bundle, f"tunemq-{builder.metadata.version}-linux-{machine}")
    for file in [*bundle.glob("bin/*"), *bundle.glob("lib*/tunemq/*")]:
        rename_runtime_versions(file)
    print(_make_wheel(builder, bundle, machine), tarball, sep="\n")


def _run_module(*words: str | Path) -> str:
    command = [sys.executable, "-m", *words]
    return subprocess.run(command, cwd=SOURCE, check=True, stdout=subprocess.PIPE, text=True).stdout


def _make_wheel(builder: WheelBuilder, bundle: Path, machine: str) -> Path:
    os.environ["TUNEMQ_BUNDLE"] = str(bundle)
    (built,) = builder.build(directory=str(bundle.parent), versions=["standard"])
    wheel = _retag(Path(built), f"linux_{machine}")
    # The tag is whatever auditwheel finds: the oldest glibc that has all the symbols in use.
    report = _run_module("auditwheel", "show", wheel)
    tag = re.search(r'platform\s+tag:\s+"(manylinux\w+)"', report)
    if not tag:
        raise SystemExit(f"The wheel is not self-contained. auditwheel says:\n{report}")
    wheel = _retag(wheel, tag[1])
    return wheel.replace(_DIST / wheel.name)


def _retag(wheel: Path, tag: str) -> Path:
    name = _run_module("wheel", "tags", "--remove", f"--platform-tag={tag}", wheel)
    return wheel.with_name(name.strip())


def _make_tarball(bundle: Path, name: str) -> Path:
    def prepare(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return None if member.name == f"{name}/{LAUNCHER}" else member

    tarball = _DIST / f"{name}.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        archive.add(bundle, name, filter=prepare)
    return tarball


if __name__ == "__main__":
    main(sys.argv[1])
