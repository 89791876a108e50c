"""The commands, against a real broker with agents that share no folder with it or each other."""

import json
import signal

import pytest
from processes import wait_until
from trials import bowl, column, jobs, report, states, wait_for_file


@pytest.fixture
def broker(tunemq):
    return tunemq.broker()


@pytest.fixture
def gate(tunemq):
    """A file that trials wait for."""
    return tunemq.root / "gate"


def submit(tunemq, name, spec, *flags, **options):
    tunemq.write(f"{name}.yaml", spec)
    return tunemq("submit", f"{name}.yaml", *flags, **options)


def events_of(watch):
    return [json.loads(line) for line in watch.stdout.splitlines()]


def test_trials_run_the_snapshot_and_their_files_come_back(tunemq, broker):
    tunemq.write("job.sh", 'echo original; echo "model $PARAM_n" > "$TUNEMQ_TRIAL_DIR/model"')
    assert submit(tunemq, "batch", jobs("sh job.sh", 2)).stdout == "batch\n"
    tunemq.write("job.sh", "echo edited")
    assert "no agent" in tunemq.json("status")["waiting"]
    tunemq.agent("a")
    tunemq("watch")

    assert tunemq("logs", "batch", 1).stdout == "original\n"
    tunemq("pull", "batch", 1, "out")
    assert [file.read_text() for file in (tunemq.path / "out").iterdir()] == ["model 1\n"]
    assert tunemq("list").stdout.splitlines()[1].split()[:3] == ["batch", "completed", "2/2"]


def test_submit_wait_exits_as_run_does(tunemq, broker):
    tunemq.agent("a")

    assert "Best: trial" in submit(tunemq, "good", bowl(trials=3), "--wait").stdout
    failed = submit(tunemq, "bad", jobs("echo 'no disk' >&2; exit 4", 2), "--wait", expect=1)
    assert "2 trials failed with" in failed.stderr
    assert "no disk" in failed.stderr


def test_ctrl_c_leaves_a_submitted_experiment_running(tunemq, broker):
    tunemq.write("batch.yaml", jobs("true", 1))
    waiting = tunemq.start("submit", "batch.yaml", "--wait")
    wait_until(lambda: "Waiting: no agent" in waiting.stderr, "the reason to wait")
    waiting.signal(signal.SIGINT)

    assert "tunemq cancel batch" in waiting.wait(130).stderr
    assert tunemq.json("status")["state"] == "running"


def test_watch_and_wait_ride_out_a_broker_restart(tunemq, gate):
    broker = tunemq.broker(redis=tunemq.redis())
    tunemq.agent("a", "--cpus", 2)
    tunemq.write("batch.yaml", jobs(f'[ "$PARAM_n" -lt 3 ] || {wait_for_file(gate)}', 8))
    waiting = tunemq.start("submit", "batch.yaml", "--wait")
    tunemq.wait_for_trials("completed", 3)
    watch = tunemq.start("watch", "--json")
    wait_until(lambda: watch.stdout, "the first events")
    broker.kill()
    gate.touch()
    wait_until(lambda: "does not answer" in watch.stderr, "the notice")
    broker.start()

    events = events_of(watch.wait())
    waiting.wait()
    assert column(events, "seq") == list(range(1, tunemq.json("status")["seq"] + 1))
    assert events_of(tunemq("watch", "--json", "--after", 5)) == events[5:]
    assert column(tunemq.results(), "attempts") == [1] * 8


def test_a_standby_is_passed_over_and_then_takes_over(tunemq, gate):
    redis = tunemq.redis()
    leader = tunemq.broker(redis=redis)
    tunemq("list")
    standby = tunemq.broker(redis=redis, wait=False)
    tunemq.env["TUNEMQ_BROKER"] = f"{standby.address},{leader.address}"
    tunemq.agent("a")
    submit(tunemq, "batch", jobs(wait_for_file(gate), 2))
    watch = tunemq.start("watch", "--json")
    wait_until(lambda: watch.stdout, "the first events")
    leader.stop()
    gate.touch()

    watch.wait()
    assert states(tunemq.results("--broker", standby.address)) == {"completed": 2}


def test_a_broker_that_is_gone_is_reported(tunemq, broker):
    broker.stop()

    for command in [tunemq.start(name) for name in ("status", "watch", "agents")]:
        assert f"no broker answered at {broker.address}" in command.wait(3).stderr


def test_a_killed_agent_costs_no_result_and_doubles_none(tunemq, gate):
    tunemq.broker("--agent-timeout", "5s")
    doomed = tunemq.agent("doomed", "--cpus", 2)
    submit(tunemq, "batch", jobs(f'[ "$PARAM_n" -lt 4 ] || {wait_for_file(gate)}', 10))
    feed = tunemq.start("watch", "--feed", "--json")
    tunemq.wait_for_trials("completed", 4)
    held = column(tunemq.wait_for_trials("running", 2)["running"], "trial")
    doomed.kill()
    gate.touch()
    tunemq.agent("heir")
    tunemq("watch")

    trials = tunemq.results()
    assert [(one["state"], one["params"]["n"]) for one in trials] == [
        ("completed", n) for n in range(10)
    ]
    assert {(trials[n]["attempts"], trials[n]["agent"]) for n in held} == {(2, "heir")}
    wait_until(lambda: "experiment_finished" in feed.stdout, "the end of the feed")
    finished = [one["trial"] for one in events_of(feed) if one["type"] == "trial_finished"]
    assert sorted(column(finished, "trial")) == list(range(10))


def test_pause_cancel_resume_update_and_delete(tunemq, broker, gate):
    tunemq.agent("a", "--cpus", 1)
    submit(tunemq, "bowl", bowl(script=wait_for_file(gate) + "; echo loss=1", trials=4))
    tunemq.wait_for_trials("running")

    assert "Trial 0 is cancelled" in tunemq("cancel", "bowl", 0).stderr
    tunemq.wait_for_trials("running")
    tunemq("pause")
    gate.touch()
    paused = tunemq.wait_for_trials("completed")
    assert (paused["state"], paused["running"]) == ("paused", [])
    gate.unlink()
    tunemq("resume")
    tunemq.wait_for_trials("running")
    tunemq("cancel")
    tunemq("watch", expect=1)
    gate.touch()
    tunemq("resume")
    tunemq("watch")
    tunemq("update", "--trials", 6, "--set", "priority=2")
    tunemq("watch")
    assert len(tunemq.results()) == 6

    assert "repeats" in tunemq("update", "--set", "repeats=2", expect=2).stderr
    assert "name the experiment" in tunemq("delete", expect=2).stderr
    tunemq("delete", "bowl")
    assert tunemq.json("list") == []
    assert "bowl" in tunemq("status", "bowl", expect=2).stderr


def test_a_drained_agent_finishes_its_trial_and_exits(tunemq, broker, gate):
    agent = tunemq.agent("a", "--cpus", 1, "--label", "rack=7")
    submit(tunemq, "batch", jobs(wait_for_file(gate), 3))
    wait_until(lambda: tunemq.json("agents")[0]["running"], "the agent to start a trial")
    tunemq("drain", "a")

    assert {"a", "1/1", "rack=7", "draining"} <= set(tunemq("agents").stdout.split())
    gate.touch()
    agent.wait()
    assert states(tunemq.results())["completed"] == 1
    assert "nobody" in tunemq("drain", "nobody", expect=2).stderr


def test_a_higher_priority_goes_first(tunemq, broker):
    order = tunemq.root / "order"
    for name, priority in [("low", 0), ("high", 5)]:
        submit(tunemq, name, jobs(f"echo {name} >> {order}", 3, priority=priority))
    tunemq.agent("a", "--cpus", 1)
    tunemq("watch", "low")

    assert order.read_text().split() == ["high"] * 3 + ["low"] * 3


def test_work_goes_where_it_fits_and_the_rest_says_why_it_waits(tunemq, broker):
    tunemq.agent("plain")
    tunemq.agent("special", "--label", "site=lab", "--resource", "licence=1", "--gpus", "a,b")
    tunemq.wait_for_agents(2)
    impossible = {"gpus": {"gpus": 4}, "site": {"labels": {"site": "moon"}}}
    for name, resources in impossible.items():
        submit(tunemq, name, jobs("true", 1, resources=resources))
    submit(tunemq, "labelled", jobs("true", 4, resources={"labels": {"site": "lab"}}), "--wait")
    submit(tunemq, "licensed", jobs("true", 4, resources={"custom": {"licence": 1}}), "--wait")
    hidden = '[ -z "$CUDA_VISIBLE_DEVICES" ]'
    submit(tunemq, "modest", jobs(hidden, 2, resources={"gpus": 4, "fallback": "cpu"}), "--wait")

    for name in ("labelled", "licensed"):
        assert column(tunemq.results(name), "agent") == ["special"] * 4
    assert "gpus: 4, and the largest agent has 2" in tunemq("status", "gpus").stdout
    assert "site=moon" in tunemq.json("status", "site")["waiting"]


def test_one_licence_serves_one_trial_at_a_time_though_cores_are_free(tunemq, broker):
    gates = tunemq.folder("gates")
    tunemq.agent("special", "--cpus", 4, "--resource", "licence=1")
    held = f'touch "{gates}/started-$PARAM_n"; until [ -e "{gates}/$PARAM_n" ]; do sleep 0.05; done'
    submit(tunemq, "licensed", jobs(held, 3, resources={"custom": {"licence": 1}}))

    for number in range(3):
        wait_until((gates / f"started-{number}").exists, f"trial {number}")
        # A later job gets a core and ends, so the waiting trials have had their turn for one too.
        submit(tunemq, f"later-{number}", jobs("true", 1, priority=-1), "--wait")
        assert len(list(gates.glob("started-*"))) == number + 1
        (gates / str(number)).touch()
    tunemq("watch", "licensed")


def test_an_export_holds_results_logs_files_and_code(tunemq, broker):
    save = 'd=$TUNEMQ_TRIAL_DIR; mkdir "$d/c"; echo saved > "$d/c/w"; echo kept > "$d/model"'
    tunemq.write("job.sh", f"echo hello; {save}; {report(1, '$PARAM_x', '$d/c')}")
    tunemq.agent("a")
    submit(tunemq, "bowl", bowl(script="sh job.sh", trials=3), "--wait")
    before = tunemq.results()
    archive = tunemq("export").stdout.strip()
    assert "here already" in tunemq("import", archive, expect=2).stderr
    assert "job.sh" in tunemq("import", "job.sh", expect=2).stderr

    elsewhere = ["--dir", "elsewhere"]
    tunemq("import", archive, "--name", "copy", *elsewhere)
    assert tunemq.results("copy", *elsewhere) == before
    assert tunemq("logs", 2, *elsewhere).stdout == "hello\n"
    tunemq("pull", 2, "out", *elsewhere)
    tunemq("pull", 2, "out", "--checkpoint", *elsewhere)
    assert [(tunemq.path / "out" / name).read_text() for name in ("model", "w")] == [
        "kept\n",
        "saved\n",
    ]

    tunemq("delete", "bowl")
    tunemq("import", archive)
    tunemq("update", "--trials", 4)
    tunemq("watch")
    assert states(tunemq.results()) == {"completed": 4}


def test_an_export_of_a_running_experiment_has_every_checkpoint_that_it_names(tunemq, broker):
    save = 'd=$TUNEMQ_TRIAL_DIR/c; mkdir -p "$d"; s=$((${s:-0} + 1)); echo $s > "$d/step"'
    tunemq.agent("a")
    submit(
        tunemq, "busy", jobs(f"while :; do {save}; {report('$s', 1, '$d')}; sleep 0.05; done", 1)
    )
    wait_until(lambda: tunemq("pull", 0, "early", "--checkpoint", expect=None).returncode == 0)
    tunemq("export", "-o", "busy.tar.zst")

    tunemq("import", "busy.tar.zst", "--dir", "elsewhere")
    assert tunemq.json("status", "--dir", "elsewhere")["state"] == "paused"
    pulled = tunemq("pull", 0, "out", "--checkpoint", "--dir", "elsewhere")
    assert f"at step {int((tunemq.path / 'out/step').read_text())} " in pulled.stderr
