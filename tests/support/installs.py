"""Each way to install tunemq, on a machine that has only what that way claims to need."""

import contextlib
import os
import platform
import shlex
import shutil
import sys
from pathlib import Path

from containers import docker, output_of
from workspace import ROOT

TOOLS = ROOT / "build-release"
#: A build from source can take this many seconds on a small machine.
BUILD_PATIENCE = 3600
#: The system's own folders, after that of the virtual environment.
PATH = "/home/user/venv/bin:/usr/bin:/bin"


def released(suffix, machine=None):
    """The one file of dist/ that scripts/build-release made for a kind of machine."""
    (file,) = (ROOT / "dist").glob(f"tunemq-*{machine or platform.machine()}{suffix}")
    return file


def image_with(packages, base):
    """The name of an image that has these Debian packages, and a user who is not root."""
    recipe = f"FROM {base}\nRUN useradd --create-home user\n"
    if packages:
        recipe += (
            f"RUN apt-get -qq update && apt-get -qq install --no-install-recommends {packages}"
        )
    return output_of("docker", "build", "--quiet", "--force-rm", "-", input=recipe).strip()


def network_settings():
    """Lets a container reach the package indexes through this machine's mirror or proxy."""
    words = []
    for name in ("PIP_INDEX_URL", "CONDA_CHANNEL_ALIAS", "HTTPS_PROXY"):
        words += ["--env", name]
    if authorities := os.environ.get("SSL_CERT_FILE"):
        words += ["--volume", f"{authorities}:/authorities.pem:ro"]
        words += ["--env", "SSL_CERT_FILE=/authorities.pem", "--env", "PIP_CERT=/authorities.pem"]
    return words


@contextlib.contextmanager
def container(image, *mounts, user="user"):
    """Yields a function that runs a script there. A mount is a path here and a path there."""
    words = [word for here, there in mounts for word in ("--volume", f"{here}:{there}:ro")]
    words += ["--env", f"PATH={PATH}", "--env", "CMAKE_BUILD_PARALLEL_LEVEL", *network_settings()]
    words += ["--user", user, "--workdir", "/home/user"]
    name = docker("run", "--detach", "--rm", "--init", *words, image, "sleep", "7200").strip()
    try:
        yield lambda script, **options: output_of(
            "docker", "exec", name, "bash", "-ec", script, **options
        )
    finally:
        docker("rm", "--force", name)


def oldest_image():
    return image_with("", os.environ["TUNEMQ_OLDEST_BASE"])


@contextlib.contextmanager
def bare(_folder):
    """The wheel, on a system with nothing but Python."""
    image = image_with("python3-venv", os.environ["TUNEMQ_BASE"])
    with container(image, (ROOT / "dist", "/dist")) as shell:
        shell(f"python3 -m venv venv; pip install --no-compile /dist/{released('.whl').name}")
        yield shell


@contextlib.contextmanager
def oldest(_folder):
    """The wheel, on the oldest distribution, under the oldest Python."""
    mounts = [(ROOT / "dist", "/dist"), (TOOLS / "oldest-python", "/opt/python")]
    with container(oldest_image(), *mounts) as shell:
        shell(f"/opt/python/bin/python -m venv venv; pip install /dist/{released('.whl').name}")
        yield shell


@contextlib.contextmanager
def git_bare(folder):
    """The last commit, built on a system that has only Python and git."""
    output_of("git", "clone", "--bare", "--no-local", ROOT, folder / "tunemq.git")
    image = image_with("python3-venv git", os.environ["TUNEMQ_BASE"])
    with container(image, (folder / "tunemq.git", "/tunemq.git")) as shell:
        shell("git config --global safe.directory /tunemq.git; python3 -m venv venv")
        shell("pip install git+file:///tunemq.git; rm -rf .cache", timeout=BUILD_PATIENCE)
        yield shell


@contextlib.contextmanager
def git_system(folder):
    """The last commit, built on this machine, whose own libraries it must use."""
    programs = folder / "venv/bin"
    output_of(sys.executable, "-m", "venv", programs.parent)
    output_of(programs / "pip", "install", f"git+file://{ROOT}", timeout=BUILD_PATIENCE)
    (bundle,) = folder.glob("venv/lib/*/site-packages/tunemq/_bundle")
    assert [entry.name for entry in bundle.iterdir()] == ["bin"]

    env = {"PATH": f"{programs}:/usr/bin:/bin", "TUNEMQ_HOST_DIR": str(folder)}
    yield lambda script: output_of("bash", "-ec", script, cwd=folder, env=env)


# This ELF header, under this mask, is that of an aarch64 program.
_AARCH64_HEADER = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
_AARCH64_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


@contextlib.contextmanager
def aarch64(folder):
    """The aarch64 wheel under qemu-user, on a system with a shell and Python.

    From Linux 6.7 a user namespace has its own binfmt_misc, so the machine's is left alone.
    """
    wheel = released(".whl", "aarch64")
    tags = [wheel.stem.rpartition("-")[2], "manylinux_2_28_aarch64", "manylinux2014_aarch64"]
    words = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-compile"]
    output_of(*words, *(f"--platform={tag}" for tag in tags), f"--target={folder}/target", wheel)
    # Valkey probes for a bug of old arm64 kernels, and under qemu-user it finds one that this
    # kernel does not have. The shipped server keeps that probe.
    server = folder / "target/tunemq/_bundle/libexec/tunemq/valkey-server"
    server.rename(f"{server}.real")
    server.write_text('#!/bin/sh\nexec "$0.real" "$@" --ignore-warnings ARM64-COW-BUG\n')
    server.chmod(0o755)
    # The tarball's programs are the same, so it is only started.
    shutil.unpack_archive(released(".tar.gz", "aarch64"), folder)

    emulator = TOOLS / "qemu/usr/bin/qemu-aarch64"
    rule = f":aarch64:M::{_AARCH64_HEADER}:{_AARCH64_MASK}:{emulator}:F"
    binfmt = Path("/proc/sys/fs/binfmt_misc")
    emulate = (
        f"mount -t binfmt_misc none {binfmt}; printf %s {shlex.quote(rule)} >{binfmt}/register"
    )
    words = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{emulate}; exec "$@"', "sh"]
    words += [shutil.which("bwrap"), "--unshare-all", "--uid", "1000", "--gid", "1000"]
    words += ["--bind", TOOLS / "arm64-system", "/", "--proc", "/proc", "--dev", "/dev"]
    words += ["--ro-bind", "/sys", "/sys", "--tmpfs", "/tmp", "--bind", folder, "/home/user"]
    words += ["--chdir", "/home/user", "--setenv", "PYTHONPATH", "/home/user/target"]
    env = {"PATH": "/home/user/target/bin:/usr/bin:/bin", "HOME": "/home/user"}

    def shell(script):
        return output_of(*words, "/bin/bash", "-ec", script, env=env)

    assert shell("uname -m; tunemq-*/bin/tunemq --version").startswith("aarch64\n")
    yield shell
