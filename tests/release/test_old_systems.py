"""A checkout and the systemd units on the oldest distribution. scripts/check-release runs these."""

import json
import os

import pytest
from containers import output_of
from installs import BUILD_PATIENCE, TOOLS, container, image_with, oldest_image
from workspace import ROOT

pytestmark = pytest.mark.timeout(BUILD_PATIENCE)


def test_systemd_loads_the_units():
    image = image_with("systemd", os.environ["TUNEMQ_OLDEST_BASE"])
    with container(image, (ROOT / "packaging/systemd", "/units"), user="root") as shell:
        version = int(shell("systemctl --version").split()[1])
        # This version looks for the units' program in the working folder. Of a setting that it
        # does not know, it only warns.
        shell("cp /bin/true tunemq")
        complaints = shell("systemd-analyze verify /units/*.service 2>&1")

    assert version <= 249
    assert [line for line in complaints.splitlines() if "tunemq" in line] == []


def test_a_checkout_builds_without_root_or_a_compiler(tmp_path):
    output_of("git", "archive", "--output", tmp_path / "source.tar", "HEAD", cwd=ROOT)
    mounts = [(tmp_path / "source.tar", "/source.tar"), (TOOLS / "oldest-python", "/opt/python")]
    with container(oldest_image(), *mounts) as shell:
        shell(
            "tar -xf /source.tar; PATH=/opt/python/bin:$PATH scripts/build", timeout=BUILD_PATIENCE
        )
        best = shell("""
            build/bin/tunemq run -p x=3,1,2 --minimize y -- echo 'y={x}' >&2
            build/bin/tunemq best --json
        """)
    assert json.loads(best)["params"] == {"x": 1}
