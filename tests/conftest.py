"""The fixture of every end-to-end test. tests/support/workspace.py lists what it can do:

def test_finds_the_smallest(tunemq):
    tunemq("run", "-p", "x=3,1,2", "--minimize", "y", "--", "echo", "y={x}")
    assert tunemq.json("best")["params"] == {"x": 1}
"""

import os
import signal
import sys

import pytest
from processes import adopt_orphans
from workspace import BINARY, ROOT, Workspace

# A shell starts a background job with SIGINT ignored, which programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def tunemq(tmp_path):
    adopt_orphans()
    workspace = Workspace(tmp_path)
    yield workspace
    # pytest shows this only for a test that failed.
    print(*workspace.processes[:8], *workspace.processes[8:][-4:], sep="\n")
    workspace.close()


@pytest.fixture
def here(tunemq, monkeypatch):
    """The workspace, with this process and its scripts at home in it."""
    tunemq.env |= {"TUNEMQ_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "client/python")}
    for name in os.environ.keys() - tunemq.env.keys():
        monkeypatch.delenv(name)
    for name, value in tunemq.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tunemq.path)
    return tunemq


@pytest.fixture
def script(here):
    """Writes a Python program, and starts it."""

    def start(source, *arguments, name="main.py", **options):
        return here.spawn(sys.executable, here.write(name, source), *arguments, **options)

    return start
