"""Installs packages of conda-forge in a folder, with neither root nor conda.

Usage: scripts/run-builder conda_environment FOLDER PACKAGE...
"""

import asyncio
import fcntl
import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
import yaml
from rattler.exceptions import GatewayError, InstallerError, SolverError

from .toolchain import cache_folder

_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def conda_platform() -> str:
    """conda's name for this kind of machine."""
    if sys.platform != "linux" or platform.machine() not in _PLATFORMS:
        raise SystemExit(f"tunemq needs Linux on x86-64 or aarch64, not {platform.platform()}.")
    return _PLATFORMS[platform.machine()]


def install(
    prefix: Path,
    specs: Sequence[str],
    *,
    without_dependencies: Sequence[str] = (),
    constraints: Sequence[str] = (),
) -> None:
    """Does nothing if an earlier call, here or in another process, installed the same there."""
    wanted = "\n".join([*specs, *without_dependencies, *constraints])
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "installed.txt").open("a+", encoding="utf-8") as installed:
        fcntl.flock(installed, fcntl.LOCK_EX)
        installed.seek(0)
        if installed.read() == wanted:
            return
        installed.truncate(0)
        print(f"Installing packages of conda-forge in {prefix}", file=sys.stderr)
        try:
            asyncio.run(_solve_and_install(prefix, specs, without_dependencies, constraints))
        except (GatewayError, InstallerError, SolverError) as error:
            raise SystemExit(
                f"Cannot install from conda-forge: {error}\n"
                "Behind a proxy or a mirror, set HTTPS_PROXY, SSL_CERT_FILE or CONDA_CHANNEL_ALIAS."
            ) from None
        installed.write(wanted)


def _conda_setting(name: str) -> str | None:
    """A setting that the user has made for conda or mamba, in a variable or in a condarc file."""
    for tool in ("CONDA", "MAMBA"):
        if value := os.environ.get(f"{tool}_{name.upper()}"):
            return value
    for file in (os.environ.get("CONDARC", ""), "~/.condarc", "/etc/conda/.condarc"):
        path = Path(file).expanduser()
        if path.is_file() and name in (settings := yaml.safe_load(path.read_bytes()) or {}):
            return str(settings[name])
    return None


async def _solve_and_install(
    prefix: Path,
    specs: Sequence[str],
    without_dependencies: Sequence[str],
    constraints: Sequence[str],
) -> None:
    # rattler itself reads SSL_CERT_FILE, HTTPS_PROXY and the mirrors in pixi's configuration.
    for authorities in (_conda_setting("ssl_verify"), os.environ.get("REQUESTS_CA_BUNDLE")):
        if authorities and os.path.isfile(authorities):
            os.environ.setdefault("SSL_CERT_FILE", authorities)
    config = rattler.Config.load_from_default_locations("pixi")
    client = rattler.Client.from_config(config)
    gateway = rattler.Gateway.from_config(config, cache_folder() / "index", client)
    mirror = _conda_setting("channel_alias")
    channel = rattler.Channel(
        "conda-forge", rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None
    )

    records = await rattler.solve(
        [channel],
        specs,
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
        constraints=constraints,
    )
    for spec in without_dependencies:
        platforms = [rattler.Subdir(conda_platform()), rattler.Subdir("noarch")]
        found = await gateway.query([channel], platforms, [spec], recursive=False)
        candidates = [record for of_platform in found for record in of_platform]
        if not candidates:
            raise SystemExit(f"conda-forge has no package {spec} for {conda_platform()}.")
        records.append(max(candidates, key=lambda record: (record.version, record.build_number)))
    await rattler.install(
        records, prefix, cache_folder() / "packages", client=client, show_progress=False
    )


if __name__ == "__main__":
    install(Path(sys.argv[1]).resolve(), sys.argv[2:])
