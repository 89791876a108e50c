"""Fixtures for tests that run the real frameworks. scripts/test-frameworks runs them.

Importing a framework takes seconds, so one experiment serves several tests: it preloads the
framework, and has a trial for each case of a script in programs/.
"""

import contextlib
import json
import os
import select
import shutil
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from processes import adopt_orphans
from tunemq import Results
from workspace import BINARY, ROOT, Workspace

PROGRAMS = Path(__file__).parent / "programs"
# Seconds for one experiment. The first to import a package also compiles it.
PATIENCE = 900
LOGS_SHOWN = 16


def print_logs(workspace):
    """What the trials of the workspace's experiment have printed, if it has one."""
    if "TUNEMQ_BROKER" in workspace.env or (workspace.path / ".tunemq").exists():
        listed = workspace("results", "--format", "jsonl", expect=None).stdout
        for trial in map(json.loads, listed.splitlines()[:LOGS_SHOWN]):
            log = workspace("logs", trial["trial"], expect=None)
            print(f"--- trial {trial['trial']}: {trial['state']} {trial['error']}")
            print(log.stdout[-8000:], log.stderr)


@contextlib.contextmanager
def offline_workspace(root):
    """Its `python3` has the frameworks. Their HTTP requests go to a socket that must stay idle."""
    adopt_orphans()
    workspace = Workspace(root)
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"http://127.0.0.1:{trap.getsockname()[1]}"
        inherited = workspace.env.items()
        workspace.env = {
            name: value
            for name, value in inherited
            if not name.lower().endswith("_proxy") and not name.startswith("WANDB_")
        } | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(workspace.folder("home")),
            "KERAS_BACKEND": "torch",
            "HTTP_PROXY": address,
            "HTTPS_PROXY": address,
            "WANDB_BASE_URL": address,
        }
        try:
            yield workspace
        finally:
            # pytest shows all this only for a test that failed.
            print(*workspace.processes, sep="\n")
            print_logs(workspace)
            workspace.close()
        assert not select.select([trap], [], [], 0)[0], "a trial tried to reach a host"


@pytest.fixture
def tunemq(tmp_path):
    with offline_workspace(tmp_path) as workspace:
        yield workspace


@dataclass
class Outcome:
    """What tunemq stored of a trial, and what the trial itself wrote down as `truth`."""

    state: str
    score: float | None
    history: list
    log: str
    truth: dict | None
    hints: list

    def curve(self, name):
        """The value of a metric at each step. A later report for a step replaces an earlier one."""
        return {step: metrics[name] for step, metrics in self.history if name in metrics}


def read_outcomes(workspace):
    """The trials of the workspace's experiment, by their parameter `case`."""
    outcomes = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUNEMQ_BINARY", str(BINARY))
        results = Results.load(dir=workspace.path / ".tunemq")
        for trial in results:
            case = trial.labels["case"]
            file = workspace.path / f"truth-{case}.json"
            truth = json.loads(file.read_text()) if file.exists() else None
            history = [(report.step, report.metrics) for report in trial.history]
            hints = [hint for hint in results.hints if hint.startswith(f"trial {trial.number}:")]
            outcomes[case] = Outcome(trial.state, trial.score, history, trial.log, truth, hints)
            print(f"--- {case}: {trial.state} {history}")
    return outcomes


@pytest.fixture(scope="session")
def run_cases(tmp_path_factory):
    """Runs a spec, or a Python program that calls `Tuner`, with one trial at a time."""

    def run(spec):
        with offline_workspace(tmp_path_factory.mktemp("cases")) as workspace:
            shutil.copytree(PROGRAMS, workspace.path, dirs_exist_ok=True)
            if isinstance(spec, list):
                package = {"PYTHONPATH": str(ROOT / "client/python"), "TUNEMQ_BINARY": str(BINARY)}
                process = workspace.spawn(sys.executable, *spec, env=package)
            else:
                file = spec if isinstance(spec, str) else workspace.write("spec.yaml", spec)
                process = workspace.start("run", file, "--cpus", 1)
            process.wait(timeout=PATIENCE)
            return read_outcomes(workspace)

    return run


@pytest.fixture(scope="session")
def run_script(run_cases):
    """Runs each case of a script in order. ASHA judges them at steps 1 and 2, and ends at 4."""

    def run(script, cases, **keys):
        spec = {
            "command": ["python3", script, "{case}"],
            "params": {"case": cases},
            "search": "grid",
            "minimize": "val_loss",
            "early_stopping": {"method": "asha", "max_step": 4, "reduction": 2},
            "watchdog": {"grace": "2m"},
        }
        return run_cases(spec | keys)

    return run
