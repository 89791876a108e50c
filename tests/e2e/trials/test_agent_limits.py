"""When an agent holds back: it lacks file descriptors, or the program that it serves is stopped."""

import signal

import pytest
from processes import wait_until
from trials import PYTHON, column, jobs, states, wait_for_file
from workspace import BINARY, ROOT


def test_with_few_file_descriptors_fewer_jobs_run_at_once_and_none_is_lost(tunemq):
    tunemq.write("spec.yaml", jobs(wait_for_file("gate"), 60))
    run = tunemq.spawn("sh", "-c", f"ulimit -n 200; exec {BINARY} run spec.yaml --cpus 60")
    wait_until(lambda: "ulimit -n" in run.stderr, "the warning")
    (tunemq.path / "gate").touch()
    run.wait()

    trials = tunemq.results()
    assert states(trials) == {"completed": 60}
    assert set(column(trials, "attempts")) == {1}


TUNER = """
    import subprocess
    import tunemq

    def job(params):
        subprocess.run(["sh", "job.sh"], check=True)

    tunemq.Tuner(job, {"n": [0, 1, 2]}, concurrency=1).fit()
"""


@pytest.mark.parametrize("owner", ["run", "Tuner"])
def test_no_trial_starts_while_the_program_that_runs_them_is_stopped(tunemq, owner):
    tunemq.write("job.sh", f"echo >> started; {wait_for_file('gate')}")
    if owner == "run":
        program = tunemq.start("run", tunemq.write("s.yaml", jobs("sh job.sh", 3, concurrency=1)))
    else:
        package = {"TUNEMQ_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "client/python")}
        program = tunemq.spawn(PYTHON, tunemq.write("main.py", TUNER), env=package)
    started = tunemq.path / "started"
    wait_until(started.exists, "the first trial")

    program.signal(signal.SIGSTOP)
    wait_until(lambda: "Ctrl-Z" in tunemq("agents").stdout, "the agent's note")
    (tunemq.path / "gate").touch()
    counts = tunemq.wait_for_trials("completed")["counts"]
    assert (counts["completed"], counts["running"], started.read_text()) == (1, 0, "\n")

    program.signal(signal.SIGCONT)
    program.wait()
    assert states(tunemq.results()) == {"completed": 3}
