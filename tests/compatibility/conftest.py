"""Today's build beside a release, which scripts/test-compatibility builds in $TUNEMQ_RELEASE."""

import json
import os
import sys
from pathlib import Path

import pytest
from workspace import BINARY, ROOT

FOLDER = Path(os.environ["TUNEMQ_RELEASE"])


class Version:
    """Runs one version's program and Python package in the test's workspace."""

    def __init__(self, workspace, source, binary):
        self.workspace = workspace
        self.source = source
        self.binary = binary
        self.env = {"TUNEMQ_BINARY": str(binary), "PYTHONPATH": str(source / "client/python")}

    def start(self, *arguments):
        return self.workspace.spawn(self.binary, *arguments, env=self.env)

    def __call__(self, *arguments, expect=0):
        return self.start(*arguments).wait(expect)

    def version(self):
        return self("--version").stdout.split()[-1]

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def agent(self, name):
        folder = self.workspace.folder(f"agent-{name}")
        broker = self.workspace.env["TUNEMQ_BROKER"]
        return self.start("agent", "--broker", broker, "--name", name, "--dir", folder)

    def python(self, source):
        script = self.workspace.write("main.py", source)
        return self.workspace.spawn(sys.executable, script, env=self.env).wait()


@pytest.fixture
def release(tunemq):
    return Version(tunemq, FOLDER, FOLDER / "build/bin/tunemq")


@pytest.fixture
def today(tunemq):
    return Version(tunemq, ROOT, BINARY)
