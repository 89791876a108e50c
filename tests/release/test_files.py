"""What the wheel and the tarball hold. scripts/check-release runs these."""

import json
import platform
import re
import shutil
import sys
import zipfile

import pytest
from containers import output_of
from installs import TOOLS, container, oldest_image, released
from workspace import ROOT

machines = pytest.mark.parametrize("machine", ["native", "cross"])
MACHINES = {"native": platform.machine(), "cross": "aarch64"}
#: The wheel must install wherever glibc has this minor version.
GLIBC = {"native": 28, "cross": 36}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The tarball, under a name that would break careless quoting."""
    folder = tmp_path_factory.mktemp("tarball")
    shutil.unpack_archive(released(".tar.gz"), folder)
    (top,) = folder.iterdir()
    return top.rename(folder / "my tools é")


@machines
def test_the_wheel_is_small_and_auditwheel_agrees_with_its_tag(machine):
    wheel = released(".whl", MACHINES[machine])
    tag = re.fullmatch(r"tunemq-[\d.]+-py3-none-(manylinux_2_(\d+)_\w+)", wheel.stem)
    report = " ".join(output_of(TOOLS / "venv/bin/auditwheel", "show", wheel).split())

    assert f'consistent with the following platform tag: "{tag[1]}"' in report
    assert int(tag[2]) <= GLIBC[machine]
    assert wheel.stat().st_size < 30_000_000


@machines
def test_the_wheel_has_its_notices_and_nothing_stray(machine):
    with zipfile.ZipFile(released(".whl", MACHINES[machine])) as wheel:
        names = wheel.namelist()
        notices = {name: wheel.read(name) for name in names if "/share/licenses/" in name}

    folders = {re.sub(r"-[\d.]+\.", "-*.", name.partition("/")[0]) for name in names}
    assert folders == {"hydra_plugins", "tunemq", "tunemq-*.data", "tunemq-*.dist-info"}
    assert [name.partition("/")[2] for name in names if ".data/" in name] == ["scripts/tunemq"]
    assert "tunemq/py.typed" in names
    for package in ("valkey", "zeromq|zmq", "hiredis", "stdc", "archive", "boost", "eigen", "d3"):
        assert any(re.search(package, name.rpartition("/")[2]) for name in notices), package
    assert [
        name for name, text in notices.items() if b"opyright" not in text and b"icense" not in text
    ] == []


@pytest.mark.parametrize("layout", ["target", "prefix"])
def test_the_command_finds_its_program_through_a_link(tmp_path, layout):
    place = tmp_path / "a [b]*"
    words = ["install", "--no-deps", "--ignore-installed", f"--{layout}={place}", released(".whl")]
    output_of(sys.executable, "-m", "pip", *words)
    (tmp_path / "link").symlink_to(place / "bin/tunemq")

    assert released(".whl").name.split("-")[1] in output_of(tmp_path / "link", "--version")


def test_no_program_takes_more_than_glibc_from_the_system(unpacked):
    files = [*unpacked.glob("bin/*"), *unpacked.glob("lib*/tunemq/*"), *unpacked.glob("lib/*.so")]
    listing = output_of("ldd", *files)
    outside = {name for name, path in re.findall(r"(\S+) => (.*)", listing) if "é" not in path}

    assert "libc.so.6" in outside
    assert [
        name for name in outside if not re.match(r"lib(c|dl|m|pthread|resolv|rt)\.", name)
    ] == []


def test_the_tarball_runs_on_the_oldest_system_without_python(unpacked):
    with container(oldest_image(), (unpacked, "/opt/my tools")) as shell:
        best = shell("""
            PATH="/opt/my tools/bin:$PATH"
            tunemq run -p x=3,1,2 --minimize y -- echo 'y={x}' >&2
            tunemq best --json
        """)
    assert json.loads(best)["params"] == {"x": 1}


def test_the_systems_compiler_links_the_tarballs_library(tunemq, unpacked):
    example = ROOT / "examples/own_searcher"
    build = tunemq.folder("build")
    output_of("cmake", "-S", example, "-B", build, f"-DCMAKE_PREFIX_PATH={unpacked}")
    output_of("cmake", "--build", build)
    broker = tunemq.broker()
    tunemq.agent("a")

    printed = tunemq.spawn(build / "own_searcher", broker.address, example).wait().stdout
    fit = dict(word.split("=") for word in printed.split())
    assert float(fit["room"]) == pytest.approx(22, abs=0.5)
