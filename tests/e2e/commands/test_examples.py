"""The examples, as their comments say to run them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from trials import PYTHON, states
from workspace import BINARY, ROOT

EXAMPLES = ROOT / "examples"
# The tests' own Python has scikit-learn.
WITH_SKLEARN = {"PATH": f"{Path(PYTHON).parent}:{os.environ['PATH']}"}


def test_digits_learns_to_read(tunemq):
    flags = ["--trials", 2, "--set", "initial=[{lr: 0.003, l2: 1e-4, optimizer: adam, width: 32}]"]
    run = tunemq("run", EXAMPLES / "digits/digits.yaml", *flags, env=WITH_SKLEARN)

    best = tunemq.json("best")
    assert best["step"] == 27
    assert best["metrics"]["val_accuracy"] > 0.9
    assert "try --name digits --trial" in run.stdout


def test_seeds_saves_a_confusion_matrix_for_each_job(tunemq):
    tunemq("run", EXAMPLES / "seeds/seeds.yaml", "--trials", 2, env=WITH_SKLEARN)

    trials = tunemq.results()
    assert states(trials) == {"completed": 2}
    tunemq("pull", "seeds", 0, "out")
    rows = [line.split(",") for line in (tunemq.path / "out/confusion.csv").read_text().split()]
    right = sum(int(rows[digit][digit]) for digit in range(10))
    assert right / 1797 == pytest.approx(trials[0]["metrics"]["accuracy"], abs=1e-4)


def test_annealing_reports_on_the_socket_and_resumes_from_checkpoints(tunemq):
    shutil.copytree(EXAMPLES / "annealing", tunemq.path, dirs_exist_ok=True)
    headers = {"CPATH": str(ROOT / "client/include")}
    flags = ["--set", "params.cities=40", "--trials", 17, "--seed", 1]
    tunemq("run", "annealing.yaml", *flags, env=headers)

    trials = tunemq.results()
    assert set(states(trials)) == {"completed", "pruned"}
    resumed = max(trials, key=lambda trial: trial["attempts"])
    assert "resuming after round" in tunemq("logs", resumed["trial"]).stdout
    # A random tour of 40 points in the unit square is about 21 long, and the shortest about 5.
    assert tunemq.json("best")["score"] < 6
    tunemq("pull", "best", "out")
    assert sorted(map(int, (tunemq.path / "out/tour.txt").read_text().split())) == list(range(40))


def test_a_program_built_against_the_installed_library_drives_a_fleet(tunemq):
    prefix, build = tunemq.folder("prefix"), tunemq.folder("build")
    source = EXAMPLES / "own_searcher"
    for command in (
        ["--install", BINARY.parents[1], "--component", "development", "--prefix", prefix],
        ["-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ):
        subprocess.run(["cmake", *command], check=True)
    broker = tunemq.broker()
    tunemq.agent("a")
    output = tunemq.spawn(build / "own_searcher", broker.address, source).wait().stdout

    fit = dict(word.split("=") for word in output.split())
    assert float(fit["room"]) == pytest.approx(22, abs=0.5)
    assert float(fit["rate"]) == pytest.approx(0.06, abs=0.003)
    assert tunemq.json("status")["state"] == "completed"
