"""Programs that know nothing of tunemq print the same under Optuna and under the layer.

Those named `seeded_*` choose a sampler and print all that it decided, so they get one job. The
others print what holds under any sampler, in any order of trials.
"""

import re
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))
# The warnings and tracebacks of a trial's process come after its number.
TRIALS_LINE = re.compile(r"^\[\d+\] .*\n", re.MULTILINE)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_prints_what_it_does_under_optuna(here, program):
    jobs = 1 if program.name.startswith("seeded_") else 2
    layer = ["-m", "tunemq.optuna"]
    ways = {"optuna": [], "layer": layer, "processes": [*layer, "--jobs", jobs]}
    runs = {
        way: here.spawn(sys.executable, *words, program, cwd=here.folder(way))
        for way, words in ways.items()
    }
    printed = {way: TRIALS_LINE.sub("", run.wait().stdout) for way, run in runs.items()}

    assert printed["optuna"]
    assert printed == dict.fromkeys(ways, printed["optuna"])
    assert (here.folder("processes") / ".tunemq").is_dir()
    assert "The objective changed" not in runs["processes"].stderr
