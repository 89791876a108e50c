"""`tunemq run`: how it ends, what it says of errors, and how it resumes."""

import os
import shutil
import signal
import subprocess

import pytest
from processes import children, command_line, kill, wait_until
from trials import BOWL, PYTHON, bowl, column, jobs, states, wait_for_file


def agent_of(run):
    def find():
        return [pid for pid in children(run.pid) if " agent " in command_line(pid)]

    return wait_until(find, "the agent")[0]


def test_ends_with_the_best_parameters_and_a_command_that_repeats_them(tunemq):
    tunemq.write("sub dir/bowl.yaml", bowl(trials=8))
    run = tunemq("run", "sub dir/bowl.yaml")

    trials = tunemq.results()
    best = min(trials, key=lambda trial: trial["score"])
    assert states(trials) == {"completed": 8}
    assert tunemq.json("best").items() >= best.items()
    assert f"Best: trial {best['trial']}," in run.stdout
    assert repr(best["params"]["x"]) in run.stdout
    assert run.stdout == tunemq("best").stdout
    command = run.stdout.partition("Run it again:\n")[2]
    again = subprocess.check_output(command, shell=True, cwd=tunemq.path, text=True)
    assert float(again.removeprefix("loss=")) == best["score"]
    assert tunemq.living() == {}


def test_takes_a_whole_experiment_from_flags(tunemq):
    run = tunemq("run", "-q", "-p", "x=3,1,2", "--maximize", "y", "--", "echo", "y={x}")

    assert run.stderr == ""
    assert run.stdout.startswith(f"Best: trial {tunemq.json('best')['trial']}, y=3\n")
    assert tunemq.json("best", "echo")["params"] == {"x": 3}


def test_one_name_error_is_shown_once_and_stops_the_experiment(tunemq):
    tunemq.write("train.py", "def main():\n    for epoch in range(epochs):\n        pass\nmain()\n")
    spec = bowl(command=[PYTHON, "-S", "train.py", "{args}"], concurrency=1)
    del spec["script"]
    tunemq.write("digits.yaml", spec)
    run = tunemq("run", "digits.yaml", expect=1)

    output = run.stdout + run.stderr
    assert "10 trials failed with NameError: name 'epochs' is not defined" in output
    assert output.count("NameError") == 1
    assert "train.py:2 in main" in output
    assert "tunemq logs digits 0" in output
    assert len(output.splitlines()) <= 25
    assert [(group["type"], group["count"]) for group in tunemq.json("errors")] == [
        ("NameError", 10)
    ]
    assert "Traceback" in tunemq("logs", "digits", 0).stdout

    # Mending the bug needs no flag.
    tunemq.write("train.py", "print('loss=1')\n")
    tunemq("run", "digits.yaml", "--trials", 2)
    assert states(tunemq.results("digits")) == {"completed": 2}


def test_a_segfault_now_and_then_does_not_stop_a_search(tunemq):
    crash = '[ "$((TUNEMQ_TRIAL % 10))" != 3 ] || kill -SEGV $$\n'
    tunemq.write("bowl.yaml", bowl(script=crash + BOWL, trials=20, search="random"))
    run = tunemq("run", "bowl.yaml")

    failed = tunemq.results("--state", "failed")
    assert column(failed, "trial") == [3, 13]
    assert (failed[0]["error"]["kind"], failed[0]["error"]["type"]) == ("signal", "SIGSEGV")
    assert "2 trials failed with SIGSEGV" in run.stderr


CHAINED = "try:\n  {}['k']\nexcept KeyError as error:\n  raise ValueError('no shape') from error"
WHAT = "terminate called after throwing an instance of 'std::range_error'\n  what():  too deep"
PANIC = "thread 'main' panicked at src/main.rs:4:5:\nindex out of bounds"


@pytest.mark.parametrize(
    ("command", "kind", "cause"),
    [
        ([PYTHON, "-S", "-c", CHAINED], "exception", "no shape"),
        (["sh", "-c", 'echo "$0" >&2; kill -ABRT $$', WHAT], "exception", "too deep"),
        (["sh", "-c", 'echo "$0" >&2; exit 101', PANIC], "exception", "index out of bounds"),
        (["./no-such-program"], "launch", "no-such-program"),
        (["echo", "acc=0.9"], "no_score", "acc"),
    ],
    ids=["chained", "what", "panic", "missing", "no_score"],
)
def test_the_real_cause_is_the_message(tunemq, command, kind, cause):
    tunemq.write("one.yaml", {"command": command, "minimize": "loss", "params": {"x": [1]}})
    run = tunemq("run", "one.yaml", expect=1)

    (trial,) = tunemq.results()
    assert trial["error"]["kind"] == kind
    assert cause in trial["error"]["message"]
    assert cause in run.stderr


def test_a_score_that_is_not_finite_is_never_best(tunemq):
    echo = ["--minimize", "loss", "--search", "grid", "--", "echo", "loss={x}"]
    tunemq("run", "--name", "some", "-p", 'x=["nan", "0.5", "inf", "0.3"]', *echo)
    tunemq("run", "--name", "all", "-p", 'x=["nan", "-nan"]', *echo, expect=1)

    assert tunemq.json("best", "some")["score"] == 0.3
    failed = tunemq.results("some", "--state", "failed")
    assert [(one["error"]["kind"], one["score"]) for one in failed] == [("diverged", None)] * 2
    none = tunemq("best", "all", "--json", expect=1)
    assert none.stdout == "null\n"
    assert "none has completed" in none.stderr


def test_a_failed_job_fails_its_batch_until_it_is_retried(tunemq):
    tunemq.write("batch.yaml", jobs('[ "$PARAM_n" != 1 ] || [ -e mended ]', 3))
    tunemq("run", "batch.yaml", expect=1)
    tunemq.write("mended", "")
    tunemq("run", "batch.yaml", expect=1)
    tunemq("run", "batch.yaml", "--retry-failed")

    assert column(tunemq.results(), "attempts") == [1, 2, 1]


@pytest.mark.parametrize("search", ["auto", "tpe"])
def test_a_seeded_search_killed_and_resumed_equals_one_never_killed(tunemq, search):
    hold = f'[ "$TUNEMQ_TRIAL" != 7 ] || {{ touch held; {wait_for_file("go")}; }}\n'
    tunemq.write("bowl.yaml", bowl(script=hold + BOWL, trials=20, concurrency=1, search=search))
    killed = tunemq.start("run", "bowl.yaml", "--dir", "killed")
    wait_until((tunemq.path / "held").exists, "trial 7")
    killed.kill()
    tunemq.assert_nothing_left()
    tunemq.write("go", "")
    resumed = tunemq("run", "bowl.yaml", "--dir", "killed")
    tunemq("run", "bowl.yaml", "--dir", "whole")

    def outcomes(folder):
        trials = tunemq.results("--dir", folder)
        return [(one["state"], one["params"], one["score"], one["seed"]) for one in trials]

    assert "Resuming bowl at 7/20" in resumed.stderr
    assert len(outcomes("whole")) == 20
    assert outcomes("killed") == outcomes("whole")


def test_an_interrupted_trial_that_exits_0_runs_again(tunemq):
    script = f"trap 'exit 0' TERM; echo step=3 loss=5; touch held; {wait_for_file('go')}\n"
    tunemq.write("bowl.yaml", bowl(script=script + "echo step=10 loss=1", trials=1))
    run = tunemq.start("run", "bowl.yaml")
    wait_until((tunemq.path / "held").exists, "the trial")
    run.signal(signal.SIGINT)

    assert "To resume, run the same command" in run.wait(130).stderr
    assert tunemq.living() == {}
    assert states(tunemq.results()) == {"waiting": 1}
    tunemq.write("go", "")
    tunemq("run", "bowl.yaml")
    assert tunemq.json("best")["score"] == 1


def test_a_second_signal_skips_the_grace(tunemq):
    script = "trap 'touch signalled' TERM; touch held; while :; do sleep 0.05 || :; done"
    tunemq.write("stubborn.yaml", jobs(script, 1, watchdog={"grace": "1h"}))
    run = tunemq.start("run", "stubborn.yaml")
    wait_until((tunemq.path / "held").exists, "the trial")
    run.signal(signal.SIGTERM)
    wait_until((tunemq.path / "signalled").exists, "the trial's SIGTERM")
    assert run.returncode is None
    run.signal(signal.SIGINT)

    run.wait(128 + signal.SIGTERM)
    assert tunemq.living() == {}


def test_a_killed_agent_is_replaced_and_its_trial_runs_again(tunemq):
    tunemq.write("batch.yaml", jobs('[ "$TUNEMQ_ATTEMPT" != 1 ] || { touch held; sleep 600; }', 1))
    run = tunemq.start("run", "batch.yaml")
    wait_until((tunemq.path / "held").exists, "the trial")
    kill(agent_of(run))
    run.wait()

    assert [(one["state"], one["attempts"]) for one in tunemq.results()] == [("completed", 2)]


def test_a_killed_broker_is_replaced_and_its_trial_goes_on(tunemq):
    tunemq.write("batch.yaml", jobs(wait_for_file("go"), 1))
    run = tunemq.start("run", "batch.yaml")
    tunemq.wait_for_trials("running")
    (broker,) = [pid for pid, words in tunemq.living().items() if " broker " in words]
    kill(broker)
    tunemq.write("go", "")
    run.wait()

    assert [(one["state"], one["attempts"]) for one in tunemq.results()] == [("completed", 1)]


def test_a_broker_that_keeps_dying_is_reported_and_ends_the_run(tunemq):
    def kill_the_broker():
        for pid, words in tunemq.living().items():
            if " broker " in words:
                kill(pid)
        return run.returncode is not None

    run = tunemq.start("run", "--quiet", tunemq.write("batch.yaml", jobs(wait_for_file("go"), 1)))
    tunemq.wait_for_trials("running")
    wait_until(kill_the_broker, "the end of the run")

    assert "has died; starting another" in run.wait(3).stderr
    assert "the broker keeps dying" in run.stderr
    tunemq.write("go", "")
    tunemq("run", "batch.yaml")


def test_a_hang_is_shown_with_the_users_frames(tunemq):
    code = """
        import multiprocessing, time
        child = multiprocessing.Process(target=time.sleep, args=(600,))
        child.start()
        child.join()
    """
    tunemq.write("hang.py", code)
    run = tunemq("run", "--set", "watchdog.idle=2s", "--", PYTHON, "hang.py", expect=1)

    assert "1 trial failed (hung): " in run.stderr
    assert "child.join()" in run.stderr
    assert "/lib/python" not in run.stderr
    assert "/lib/python" in tunemq("errors").stdout


def test_a_trial_that_always_takes_its_agent_down_fails_in_the_end(tunemq):
    tunemq.write("batch.yaml", jobs('touch "held-$TUNEMQ_ATTEMPT"; sleep 600', 1))
    run = tunemq.start("run", "batch.yaml")
    for attempt in (1, 2, 3, 4):
        wait_until((tunemq.path / f"held-{attempt}").exists, f"attempt {attempt}")
        kill(agent_of(run))
    run.wait(1)

    assert [(one["error"]["kind"], one["attempts"]) for one in tunemq.results()] == [("lost", 4)]


def test_raising_trials_goes_on_from_the_results_so_far(tunemq):
    tunemq.write("bowl.yaml", bowl(trials=10, concurrency=1, search="tpe"))
    tunemq("run", "bowl.yaml")
    first = tunemq.results()
    assert "has ended already" in tunemq("run", "bowl.yaml").stderr
    tunemq("run", "bowl.yaml", "--trials", 15)
    tunemq("run", "bowl.yaml", "--trials", 15, "--dir", "whole")

    assert tunemq.results()[:10] == first
    assert column(tunemq.results(), "params") == column(tunemq.results("--dir", "whole"), "params")


def test_a_changed_space_is_refused_and_fresh_keeps_the_old_experiment(tunemq):
    tunemq.write("bowl.yaml", bowl(trials=2))
    tunemq("run", "bowl.yaml")
    before = tunemq.results()
    tunemq.write("bowl.yaml", bowl(trials=2, params={"x": {"uniform": [5, 6]}}))

    refusal = tunemq("run", "bowl.yaml", expect=2).stderr
    assert "params.x" in refusal
    assert "--fresh" in refusal
    tunemq("run", "bowl.yaml", "--fresh")
    old, new = tunemq.json("list")
    assert new["name"] == "bowl"
    assert tunemq.results(old["name"]) == before
    assert old["name"] in tunemq("status", expect=2).stderr


def test_a_changed_program_gets_a_warning(tunemq):
    words = ["-p", "x=1,2", "--minimize", "y", "--", "sh", "job.sh"]
    tunemq.write("job.sh", "echo y=1")
    tunemq("run", "--trials", 1, *words)
    tunemq.write("job.sh", "echo y=2")

    assert "job.sh has changed" in tunemq("run", "--trials", 2, *words).stderr


def test_refuses_at_once_what_this_machine_cannot_run(tunemq):
    tunemq.write("large.yaml", jobs("true", 2, resources={"gpus": 4}))
    refusal = tunemq("run", "large.yaml", "--gpus", "a,b", expect=2).stderr

    assert "gpus: 4" in refusal
    assert tunemq.living() == {}
    tunemq("run", "large.yaml", "--gpus", "a,b", "--set", "resources.gpus=2")


def test_two_runs_share_one_folder(tunemq):
    for name, other in ("ab", "ba"):
        script = f"touch {name}-started; {wait_for_file(other + '-started')}"
        tunemq.write(f"{name}.yaml", jobs(script, 1, resources={"cpus": 0.25}))
    for run in [tunemq.start("run", f"{name}.yaml") for name in "ab"]:
        run.wait()

    assert [one["counts"]["completed"] for one in tunemq.json("list")] == [1, 1]


def test_a_bad_spec_is_named_and_touches_nothing(tunemq):
    tunemq.write("bad.yaml", "command: ./train\nparams:\n  lr: {loguniform: [0, 0.1]}\n")

    assert "bad.yaml:3: params.lr" in tunemq("run", "bad.yaml", expect=2).stderr
    assert "absent.yaml" in tunemq("run", "absent.yaml", expect=2).stderr
    assert "no experiments in .tunemq" in tunemq("status", expect=2).stderr
    assert os.listdir(tunemq.path) == ["bad.yaml"]


@pytest.mark.parametrize("fault", ["missing", "failing"])
def test_trouble_with_redis_is_named_and_loses_nothing(tunemq, fault):
    tunemq.write("bowl.yaml", bowl(trials=2))
    tunemq("run", "bowl.yaml")
    before = tunemq.results()
    (tunemq.folder("bin") / "sh").symlink_to(shutil.which("sh"))
    if fault == "failing":
        tunemq.write("../bin/redis-server", "#!/bin/sh\necho no memory today; exit 1", True)

    path = {"PATH": str(tunemq.folder("bin"))}
    message = tunemq("run", "bowl.yaml", "--trials", 4, env=path, expect=3).stderr
    assert ("no memory today" if fault == "failing" else "install") in message.lower()
    assert "redis-server" in message
    assert tunemq.results() == before


def test_local_holds_a_broker_and_an_agent_until_stdin_closes(tunemq):
    local = tunemq.start("local", "--only", "batch", stdin=subprocess.PIPE)
    address = wait_until(lambda: local.stdout, "the address").strip()
    tunemq.write("batch.yaml", jobs("true", 2))
    tunemq("submit", "batch.yaml", "--wait", "--broker", address)
    local.popen.stdin.close()

    local.wait()
    assert tunemq.living() == {}
    assert states(tunemq.results()) == {"completed": 2}
