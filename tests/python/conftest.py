import os
import sys

import pytest
from workspace import BINARY, ROOT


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
