"""What the commands show and do on a broker that several people share for a long time."""

import json
import time

import pytest
import redis
from processes import wait_until
from trials import column, jobs, states, wait_for_file

ROLES = {"ada": "user", "bob": "user", "eve": "reader", "worker": "agent", "root": "admin"}


@pytest.fixture
def keys(tunemq):
    """The flags that give each one's key. Without them, a command has the admin's."""
    folder = tunemq.root / "keys"
    for name, role in ROLES.items():
        tunemq("keygen", folder, "--client", name, "--role", role)
    tunemq.env["TUNEMQ_KEY"] = str(folder / "root.key")
    tunemq.broker("--keys", folder)
    return {name: ["--key", folder / f"{name}.key"] for name in ROLES}


def submit(tunemq, name, spec, *flags, **options):
    return tunemq("submit", tunemq.write(f"{name}.yaml", spec), *flags, **options)


def names(tunemq, *arguments):
    return column(tunemq.json(*arguments), "name")


def test_experiments_have_owners_and_the_audit_outlasts_them(tunemq, keys):
    submit(tunemq, "hers", jobs("true", 1), *keys["ada"])
    submit(tunemq, "his", jobs("true", 1), *keys["bob"])
    for flag in ("--fresh", "--amend"):
        refused = submit(tunemq, "hers", jobs("false", 1), flag, *keys["bob"], expect=3)
        assert "belongs to ada" in refused.stderr
    tunemq("cancel", "his", *keys["bob"])

    assert names(tunemq, "list", "--owner", "ada") == ["hers"]
    assert names(tunemq, "list", "--state", "completed,cancelled") == ["his"]
    assert names(tunemq, "list", "--owner", "ada", "--state", "cancelled") == []
    assert tunemq("list").stdout.splitlines()[1].split()[:3] == ["hers", "ada", "running"]
    assert "your key is ada, with the role user" in tunemq("doctor", *keys["ada"]).stdout

    tunemq("delete", "his")
    assert [(one["who"], one["action"]) for one in tunemq.json("audit", "his")] == [
        ("bob", "submit"),
        ("bob", "cancel"),
        ("root", "delete"),
    ]
    assert tunemq("audit").stdout.splitlines()[-1].split()[2:] == ["root", "delete", "his"]


def test_a_reader_hears_that_an_export_lacks_the_values_of_env(tunemq, keys):
    submit(tunemq, "hers", jobs("true", 1, env={"TOKEN": "secret"}), *keys["ada"])

    assert "`env` are hidden" in tunemq("export", "hers", *keys["eve"]).stderr
    assert tunemq("export", "hers", *keys["bob"]).stderr == ""


def test_an_urgent_trial_says_who_holds_its_room_and_may_take_it(tunemq, keys):
    gate = tunemq.root / "gate"
    tunemq.agent("a", "--cpus", 1, *keys["worker"])
    submit(tunemq, "long", jobs(wait_for_file(gate), 1), *keys["ada"])
    tunemq.wait_for_trials("running", 1, "long")
    submit(tunemq, "urgent", jobs("true", 1, priority=100), *keys["bob"])

    wait_until(lambda: "ada" in tunemq("status", "urgent").stdout, "the holder's name")
    tunemq("submit", "urgent.yaml", "--set", "preempt=true", "--wait", *keys["bob"])
    gate.touch()
    tunemq("watch", "long")


def test_prune_spares_what_runs_or_is_needed(tunemq):
    tunemq.broker()
    tunemq.agent("a")
    saving = jobs('echo log; echo model > "$TUNEMQ_TRIAL_DIR/model"', 1)
    for name in ("old", "input"):
        submit(tunemq, name, saving, "--wait")
    submit(tunemq, "unfinished", jobs(wait_for_file("never"), 1, after="input"))

    assert names(tunemq, "prune", "--older-than", "1h") == []
    assert "needs a unit" in tunemq("prune", "--older-than", "30", expect=2).stderr
    dry_run = tunemq("prune", "--older-than", "0s", "--dry-run")
    assert "Would delete 1 experiment" in dry_run.stderr
    assert tunemq("logs", "old", 0).stdout == "log\n"
    size = tunemq.json("status", "old")["size"]

    assert names(tunemq, "prune", "--older-than", "0s", "--files-only") == ["old"]
    assert states(tunemq.results("old")) == {"completed": 1}
    assert 0 < tunemq.json("status", "old")["size"] < size
    for words in (["logs", "old", 0], ["logs", "old", "all"], ["pull", "old", 0, "out"]):
        assert "prune" in tunemq(*words, expect=2).stderr

    assert names(tunemq, "prune", "--older-than", "0s") == ["old"]
    assert names(tunemq, "list") == ["input", "unfinished"]


def test_status_and_doctor_name_a_store_that_is_full(tunemq):
    store = tunemq.redis()
    tunemq.broker(redis=store)
    submit(tunemq, "batch", jobs("true", 1))
    with redis.Redis(port=store.port) as client:
        client.set("ballast", bytes(20_000_000))
        client.config_set("maxmemory", 15_000_000)

    wait_until(lambda: "maxmemory" in tunemq("status").stdout.partition("Hint:")[2], "the hint")
    checks = json.loads(tunemq("doctor", "--json", expect=1).stdout)["checks"]
    faults = [check["found"] for check in checks if check["status"] == "fault"]
    assert ["maxmemory" in fault for fault in faults] == [True]


def test_a_drain_can_be_undone(tunemq):
    gate = tunemq.root / "gate"
    tunemq.broker()
    agent = tunemq.agent("a", "--cpus", 1)
    submit(tunemq, "batch", jobs(wait_for_file(gate), 2))
    tunemq.wait_for_trials("running")

    tunemq("drain", "a")
    assert "draining" in tunemq("agents").stdout
    tunemq("drain", "a", "--undo")
    gate.touch()

    tunemq("watch")
    assert agent.returncode is None


def test_the_feed_can_be_read_from_now_and_has_times(tunemq):
    def end_an_experiment(name):
        submit(tunemq, name, jobs("true", 1))
        tunemq("cancel", name)

    tunemq.broker()
    end_an_experiment("before")
    started = time.time()
    feed = tunemq.start("watch", "--feed", "--json", "--after", "now")
    # Nothing shows when the command has taken its cursor, so experiments end until it sees one.
    wait_until(lambda: end_an_experiment(f"at-{time.time_ns()}") or feed.stdout, "a record")

    record = json.loads(feed.stdout.splitlines()[0])
    assert record["experiment"] != "before"
    assert started <= record["time"] <= time.time()


def test_an_agent_that_fails_what_others_complete_is_named(tunemq):
    gate = tunemq.root / "gate"
    tunemq.broker()
    tunemq.agent("good", "--cpus", 1, "--pass-env", "DATA", env={"DATA": "here"})
    tunemq.agent("bad", "--cpus", 1)
    tunemq.wait_for_agents(2)
    failures = tunemq.root / "failures"
    failures.touch()
    # The good agent waits for the bad one's third failure, or it might run every job itself.
    script = f"""
        [ -n "$DATA" ] || {{ echo "no data" | tee -a {failures} >&2; exit 1; }}
        until [ "$(wc -l < {failures})" -ge 3 ]; do sleep 0.05; done
        [ "$PARAM_n" != 19 ] || {wait_for_file(gate)}
    """
    submit(tunemq, "batch", jobs(script, 20))

    wait_until(lambda: "Set aside for batch" in tunemq("agents").stdout, "the bad agent")
    assert "bad" in tunemq("errors").stdout.partition("Set aside for batch")[2]
    gate.touch()
    tunemq("watch")
    assert {(one["state"], one["agent"]) for one in tunemq.results()} == {("completed", "good")}
