"""Several agents, or `tunemq run`s, on one machine."""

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


def test_agents_that_share_a_host_add_up_to_its_cpus(tunemq):
    tunemq.broker()
    tunemq.agent("a", host="shared")
    tunemq.wait_for_agents(1)

    def cpus():
        return [sum(agent["capacity"]["cpus"]) for agent in tunemq.json("agents")]

    (alone,) = cpus()
    if alone < len(os.sched_getaffinity(0)):
        pytest.skip("a quota gives each agent CPUs of its own")
    others = [tunemq.agent(name, host="shared") for name in "bc"]
    wait_until(lambda: cpus() == pytest.approx([alone / 3] * 3, abs=1e-3), "three equal parts")
    for agent in others:
        agent.stop()
    wait_until(lambda: cpus() == [alone], "the first agent to have them all")
