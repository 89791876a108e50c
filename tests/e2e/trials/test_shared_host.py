"""Two `tunemq run`s on one machine."""

import os

import pytest
from processes import wait_until

# Fails if another trial is on the same core. It lingers until both runs have had a trial.
TRIAL = """
    import os, pathlib, sys, time
    (core,) = os.sched_getaffinity(0)
    os.mkdir(f"core-{core}")
    pathlib.Path(f"ran-{sys.argv[1]}").touch()
    if not os.path.exists("ran-second"):
        time.sleep(0.5)
    os.rmdir(f"core-{core}")
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_second_run_gets_a_core_of_its_own_while_the_first_goes_on(tunemq):
    tunemq.write("trial.py", TRIAL)
    two_cores = sorted(os.sched_getaffinity(0))[:2]

    def run(name, trials):
        words = ["run", "--dir", name, "-p", "x=uniform(0,1)", "--trials", trials]
        words += ["--set", "fail_fast=true", "--", "python3", "trial.py", name]
        return tunemq.start(*words, preexec_fn=lambda: os.sched_setaffinity(0, two_cores))

    first = run("first", 100_000)
    wait_until(lambda: len(list(tunemq.path.glob("core-*"))) == 2, "both cores in use")

    run("second", 4).wait()

    assert first.returncode is None
