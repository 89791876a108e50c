"""What happens to an agent's machine and files costs no trial its result."""

import os
import shutil
import signal
import time

import pytest
from processes import descendants, kill, wait_until
from trials import column, jobs, states, wait_for_file
from workspace import BINARY


def ship(tunemq, name, spec):
    tunemq.write("spec.yaml", spec | {"name": name})
    tunemq("submit", "spec.yaml")


def test_no_trial_fails_when_the_agents_folder_is_removed(tunemq):
    gate = tunemq.root / "gate"
    tunemq.write("job.sh", 'echo done > "$TUNEMQ_TRIAL_DIR/result"')
    tunemq.broker()
    ship(tunemq, "jobs", jobs(f"touch {gate}.$PARAM_n; {wait_for_file(gate)}; sh job.sh", 20))
    tunemq.agent("a", "--cpus", 2)
    # While a trial starts, the agent adds files to the folder, which would make rmtree fail.
    wait_until(lambda: len(list(tunemq.root.glob("gate.*"))) == 2, "a trial on each CPU")

    shutil.rmtree(tunemq.folder("agent-a") / "agent-0")
    gate.touch()
    tunemq("watch")

    assert states(tunemq.results()) == {"completed": 20}
    tunemq("pull", "jobs", 0, "pulled")
    assert (tunemq.path / "pulled/result").read_text() == "done\n"


def cached(tunemq, name):
    (file,) = tunemq.folder("agent-a").glob(f"agent-0/cache/*/{name}")
    return file


def test_a_snapshot_that_was_damaged_in_the_cache_is_fetched_again(tunemq):
    tunemq.write("job.sh", "echo loss=1")
    tunemq.write(".tunemqignore", "spec.yaml")
    tunemq.broker()
    tunemq.agent("a")
    for name in ("first", "second"):
        ship(tunemq, name, jobs("sh job.sh", 1, minimize="loss"))
        tunemq("watch", name)
        if name == "first":
            cached(tunemq, "job.sh").write_text("echo loss=22")

    assert [(each["score"], each["attempts"]) for each in tunemq.results("second")] == [(1, 1)]


def test_a_trial_whose_code_vanished_while_it_ran_is_run_again(tunemq):
    gate = tunemq.root / "gate"
    tunemq.write("job.sh", "true")
    tunemq.broker()
    ship(tunemq, "jobs", jobs(f"touch {gate}.waiting; {wait_for_file(gate)}; sh job.sh", 1))
    tunemq.agent("a")
    wait_until(gate.with_suffix(".waiting").exists, "the trial")

    cached(tunemq, "job.sh").unlink()
    gate.touch()
    tunemq("watch")

    assert [(each["state"], each["attempts"]) for each in tunemq.results()] == [("completed", 2)]


def test_a_trial_that_writes_to_its_code_still_fails_with_its_own_error(tunemq):
    tunemq.write("notes.txt", "")
    tunemq.broker()
    ship(tunemq, "jobs", jobs("echo more >> notes.txt; exit 7", 3))
    tunemq.agent("a", "--cpus", 1)
    tunemq.wait_for_trials("failed", 3)

    trials = tunemq.results()
    assert sorted(column(trials, "attempts")) == [1, 1, 2]
    assert {each["error"]["message"] for each in trials} == {"exit status 7, with no message"}


def without_rights_to_override_modes():
    """Words that make even root respect a file's mode."""
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


def test_a_trial_completes_although_one_of_its_artifacts_cannot_be_read(tunemq):
    script = 'cd "$TUNEMQ_TRIAL_DIR"; echo 1 > model; touch secret; chmod 0 secret; echo loss=1'
    tunemq.write("spec.yaml", jobs(script, 1, minimize="loss"))
    run = tunemq.spawn(*without_rights_to_override_modes(), BINARY, "run", "spec.yaml").wait()

    assert [(each["state"], each["attempts"]) for each in tunemq.results()] == [("completed", 1)]
    assert "Its artifacts lack 1 file that could not be read, such as secret." in run.stderr
    tunemq("pull", "spec", 0, "pulled")
    assert os.listdir(tunemq.path / "pulled") == ["model"]


def test_a_trial_completes_although_its_artifacts_do_not_fit(tunemq):
    fill = 'for i in 1 2 3 4; do head -c 1000000 /dev/urandom > "$TUNEMQ_TRIAL_DIR/$i"; done'
    tunemq.broker()
    ship(tunemq, "jobs", jobs(fill, 1))
    # No file may pass 2 MiB, so the archive cannot be written.
    limited = 'trap "" XFSZ; exec prlimit --fsize=2097152 "$@"'
    tunemq.spawn("sh", "-c", limited, "sh", BINARY, "agent", "--dir", tunemq.folder("agent-a"))

    (hint,) = tunemq.wait_for_trials("completed")["hints"]
    assert "Its artifacts could not be stored" in hint
    assert column(tunemq.results(), "attempts") == [1]


def test_a_trial_outlives_a_suspension_that_is_longer_than_its_watchdogs(tunemq):
    script = f"touch started; {wait_for_file('gate')}"
    agent = tunemq.run_on_agent(jobs(script, 1, watchdog={"timeout": "4s", "silence": "4s"}))
    wait_until((tunemq.path / "started").exists, "the trial")
    machine = [agent.pid, *descendants(agent.pid)]

    for pid in machine:
        kill(pid, signal.SIGSTOP)
    time.sleep(4.2)  # The suspension itself.
    (tunemq.path / "gate").touch()
    for pid in machine:
        kill(pid, signal.SIGCONT)
    tunemq("watch")

    assert states(tunemq.results()) == {"completed": 1}


def test_an_agent_leaves_when_its_time_to_take_trials_is_over(tunemq):
    agent = tunemq.run_on_agent(jobs("sleep 0.2", 1000), "--cpus", 1, "--drain-after", "1s")
    agent.wait()

    trials = tunemq.results()
    assert states(trials)["running"] == 0
    assert all(each["state"] == "completed" for each in trials if each["attempts"])
