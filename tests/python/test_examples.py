import ast
import sys

from workspace import ROOT


def run(here, name, *arguments):
    return here.spawn(sys.executable, ROOT / "examples/python" / name, *arguments).wait(timeout=280)


def test_boosting_returns_a_model_that_generalises(here):
    assert float(run(here, "boosting.py", 4).stdout.split()[-1]) > 0.85


def test_the_hill_climber_finds_the_bottom_of_the_bowl(here):
    best = ast.literal_eval(run(here, "own_searcher.py").stdout.rpartition(" ")[0])
    assert abs(best["x"] - 2) + abs(best["y"] + 1) < 1
