"""Brokers and Redis die, freeze and go back in time under running trials."""

import shutil
import signal

import pytest
import redis
from faults import Network, needs_networks
from processes import children, command_line, free_port, kill, wait_until
from trials import column, jobs, states, wait_for_file
from workspace import BINARY, Server


def start_held_batch(tunemq, done=2):
    """Starts four jobs, of which two complete and two run until `finish`."""
    script = f'[ "$PARAM_n" -lt {done} ] || {wait_for_file(tunemq.root / "gate")}'
    tunemq("submit", tunemq.write("batch.yaml", jobs(script, 4)))
    tunemq.wait_for_trials("completed", done)
    wait_until(lambda: sum(len(a["running"]) for a in tunemq.json("agents")) == 2, "two to start")


def finish(tunemq):
    (tunemq.root / "gate").touch()
    tunemq.wait_for_trials("completed", 4)
    return tunemq.results()


def start_pair(tunemq, store):
    leader = tunemq.broker(redis=store)
    tunemq("list")
    standby = tunemq.broker(redis=store)
    wait_until(lambda: "standing by" in standby.process.stderr, "the standby")
    tunemq.env["TUNEMQ_BROKER"] = f"{leader.address},{standby.address}"
    return leader, standby


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_standby_takes_over_with_no_new_attempt(tunemq, fault):
    leader, standby = start_pair(tunemq, tunemq.redis())
    tunemq.agent("a", "--cpus", 2)
    start_held_batch(tunemq)

    leader.process.signal(fault)
    wait_until(lambda: "leading" in standby.process.stderr, "the takeover")
    if fault == signal.SIGSTOP:
        leader.process.signal(signal.SIGCONT)
        wait_until(lambda: "standing by" in leader.process.stderr, "the old leader to yield")

    assert column(finish(tunemq), "attempts") == [1] * 4


def test_running_trials_survive_a_restart_of_redis(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq.agent("a", "--cpus", 2)
    start_held_batch(tunemq)

    store.kill()
    wait_until(lambda: "Connection refused" in broker.process.stderr, "the broker to notice")
    assert f"Redis at 127.0.0.1:{store.port}" in tunemq("status", expect=3).stderr
    (tunemq.root / "gate").touch()
    store.start()

    assert column(finish(tunemq), "attempts") == [1] * 4


def test_a_private_redis_is_restarted_and_dies_with_its_broker(tunemq):
    broker = tunemq.broker()
    agent = tunemq.agent("a", "--cpus", 2)
    start_held_batch(tunemq)

    (private,) = children(broker.process.pid)
    assert "redis-server" in command_line(private)
    kill(private)

    assert column(finish(tunemq), "attempts") == [1] * 4
    agent.stop()
    broker.kill()
    tunemq.assert_nothing_left()


def test_follows_a_sentinel_failover(tunemq):
    master = tunemq.redis("--repl-diskless-sync-delay", 0)
    replica = tunemq.redis("--replicaof", "127.0.0.1", master.port)
    with redis.Redis(port=replica.port) as client:
        wait_until(lambda: client.info()["master_link_status"] == "up", "replication")
    port = free_port()
    config = tunemq.folder("sentinel") / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nsentinel monitor main 127.0.0.1 {master.port} 1\n"
        "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n"
    )
    sentinel = Server(lambda: tunemq.spawn("redis-server", config, "--sentinel"), port, "").start()
    wait_until(lambda: "+slave" in sentinel.process.stdout, "the sentinel to find the replica")
    tunemq.broker(redis=f"redis+sentinel://127.0.0.1:{port}/main")
    tunemq.agent("a", "--cpus", 2)
    start_held_batch(tunemq)

    with redis.Redis(port=master.port) as client:
        client.set("barrier", 1)
        assert client.wait(1, 60_000) == 1
    master.kill()

    assert column(finish(tunemq), "attempts") == [1] * 4


def test_a_rolled_back_store_is_noticed_and_its_lost_work_runs_again(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 4)))
    data = tunemq.folder(f"redis-{store.port}")
    shutil.copytree(data, tunemq.root / "backup")
    agent = tunemq.agent("a")
    tunemq("watch")
    cursor = tunemq.json("status")["seq"]
    agent.stop()

    store.kill()
    shutil.rmtree(data)
    shutil.copytree(tunemq.root / "backup", data)
    store.start()
    wait_until(lambda: "rolled back" in broker.process.stderr, "the broker to notice")

    assert "restored" in tunemq("watch", "--after", cursor, expect=2).stderr
    tunemq.agent("b")
    tunemq("watch")
    assert column(tunemq.results(), "agent") == ["b"] * 4


@needs_networks
def test_a_partitioned_agent_is_lost_and_its_late_results_are_dropped(tunemq):
    network = Network(tunemq)
    address = f"tcp://{network.CORE_HOST}:7700"
    flags = ["--listen", address, "--insecure", "--agent-timeout", "4s"]
    broker = tunemq.spawn(*network.core, BINARY, "broker", *flags)
    wait_until(lambda: "leading" in broker.stderr, "the broker")

    def start_agent(host, name):
        flags = ["--broker", address, "--name", name, "--cpus", 2, "--dir", tunemq.folder(name)]
        return tunemq.spawn(*host, BINARY, "agent", *flags)

    start_agent(network.edge, "far")
    start_held_batch(tunemq)
    network.cut()
    start_agent(network.core, "near")
    finish(tunemq)
    network.mend()
    wait_until(lambda: len(tunemq.json("agents")) == 2, "the far agent to return")

    trials = tunemq.results()
    assert states(trials) == {"completed": 4}
    assert column(trials, "agent") == ["far", "far", "near", "near"]
