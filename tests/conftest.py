"""The fixture of every end-to-end test. tests/support/workspace.py lists what it can do:

def test_finds_the_smallest(tunemq):
    tunemq("run", "-p", "x=3,1,2", "--minimize", "y", "--", "echo", "y={x}")
    assert tunemq.json("best")["params"] == {"x": 1}
"""

import signal

import pytest
from processes import adopt_orphans
from workspace import Workspace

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
