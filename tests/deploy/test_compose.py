"""The compose stack on a Docker engine, used from the host. scripts/test-compose runs these."""

import itertools
import json
import re
import shutil
import sys

import pytest
from containers import DOCKER_PATIENCE, Stack, build_images, docker, inspect, output_of
from dashboard import Reader
from processes import free_port, wait_until
from workspace import ROOT

pytestmark = pytest.mark.timeout(2 * DOCKER_PATIENCE)

# Says on which core it ran, and when.
OCCUPY = """
    began=$(date +%s.%N)
    core=$(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)
    sleep 0.5
    echo "core=$core began=$began ended=$(date +%s.%N)"
"""


@pytest.fixture(scope="module")
def running_stack(packages):
    build_images(packages["tunemq"])
    stack = Stack()
    taken = set(stack.env.values())
    stack.env["TUNEMQ_FEED_PORT"] = wait_until(lambda: {str(free_port())} - taken).pop()
    try:
        stack.up()
        yield stack
    finally:
        stack("down", "--volumes", "--remove-orphans", "--timeout", "1")


@pytest.fixture
def stack(running_stack, tunemq):
    """The stack, with the host's `tunemq` set up as the manual says."""
    key = copy_key(running_stack, tunemq, "client")
    tunemq.env |= {"TUNEMQ_BROKER": running_stack.broker, "TUNEMQ_KEY": str(key)}
    yield running_stack
    print(running_stack("logs", "--no-color", "--tail", "15"))


def copy_key(stack, tunemq, name):
    key = tunemq.folder("secrets") / f"{name}.key"
    key.write_text(stack("exec", "-T", "broker", "cat", f"/keys/{name}.key"))
    return key


def submit_endless(tunemq, name):
    tunemq.write("occupy.sh", OCCUPY)
    spec = {"command": "sh occupy.sh", "params": {"x": {"uniform": [0, 1]}}, "search": "random"}
    spec |= {"metrics": ["core", "began", "ended"], "trials": "unlimited"}
    tunemq("submit", tunemq.write(f"{name}.json", spec))


def finish(tunemq, name):
    """Lets an endless experiment end after a few more trials, and returns them all."""
    tunemq("pause", name)
    tunemq("update", name, "--trials", len(tunemq.results(name)) + 4)
    tunemq("resume", name)
    tunemq("watch", name)
    return tunemq.results(name)


def agents_that_completed(tunemq, name):
    return {trial["agent"] for trial in tunemq.results(name) if trial["state"] == "completed"}


def assert_consumed_once(stack, name, trials):
    def records():
        feed = stack.consumed()
        mine = [record for record in feed if record["experiment"] == name]
        return mine and mine[-1]["type"] == "experiment_finished" and (feed, mine)

    feed, mine = wait_until(records, "the consumer")
    first = feed[0]["id"]
    assert [record["id"] for record in feed] == list(range(first, first + len(feed)))
    finished = [record["trial"] for record in mine if record["type"] == "trial_finished"]
    assert sorted(finished, key=lambda trial: trial["trial"]) == trials
    assert {trial["state"] for trial in trials} == {"completed"}


def test_scales_up_loses_an_agent_and_scales_down_with_every_result_kept(stack, tunemq):
    submit_endless(tunemq, "sweep")
    tunemq.wait_for_trials("completed", 2, "sweep")
    (first,) = stack.containers("agent")
    # Its first attempt holds every core until its agent is killed.
    victim = {"script": '[ "$TUNEMQ_ATTEMPT" != 1 ] || sleep 1000', "trials": 1, "priority": 1}
    victim["resources"] = {"cpus": sum(tunemq.json("agents")[0]["capacity"]["cpus"])}
    tunemq("submit", tunemq.write("victim.json", victim))
    tunemq.wait_for_trials("running", 1, "victim")

    stack.up(agents=3)
    wait_until(lambda: sum("note" in agent for agent in tunemq.json("agents")) == 2, "two to wait")
    docker("rm", "--force", first)
    wait_until(lambda: len(agents_that_completed(tunemq, "sweep")) == 3, "both to take over")
    stack.up(agents=1)
    tunemq.wait_for_agents(1)
    tunemq("watch", "victim")
    trials = finish(tunemq, "sweep")

    assert_consumed_once(stack, "sweep", trials)
    (retried,) = tunemq.results("victim")
    assert (retried["state"], retried["attempts"]) == ("completed", 2)
    spans = sorted(
        [trial["metrics"][key] for key in ("core", "began", "ended")] for trial in trials
    )
    for (core, _, ended), (next_core, began, _) in itertools.pairwise(spans):
        assert core != next_core or ended <= began, "two trials shared a core"


def test_a_program_built_against_the_installed_library_runs_an_experiment(stack, tunemq, packages):
    prefix, build = tunemq.folder("installed"), tunemq.folder("build")
    source = shutil.copytree(ROOT / "examples/own_searcher", tunemq.path / "program")
    output_of("dpkg-deb", "--extract", packages["libtunemq-dev"], prefix)
    output_of("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}/usr")
    output_of("cmake", "--build", build)

    search = tunemq.spawn(build / "own_searcher", stack.broker, source).wait()

    assert float(search.stdout.rpartition("error=")[2]) == pytest.approx(
        tunemq.json("best", "cooling")["score"], rel=1e-4
    )
    assert_consumed_once(stack, "cooling", tunemq.results("cooling"))


def test_is_healthy_unprivileged_and_closed_to_strangers(stack, tunemq):
    stack.wait_until_healthy()
    redis, agent = (inspect(stack.containers(name)[0]) for name in ("redis", "agent"))

    assert {inspect(name)["Config"]["User"] for name in stack.containers()} == {"10001"}
    assert not redis["HostConfig"]["PortBindings"]
    assert not set(redis["NetworkSettings"]["Networks"]) & set(agent["NetworkSettings"]["Networks"])
    assert "/keys" not in {mount["Destination"] for mount in agent["Mounts"]}
    assert "needs a key" in tunemq("list", env={"TUNEMQ_KEY": ""}, expect=3).stderr


def test_gives_agents_and_users_different_keys(stack, tunemq):
    stack("exec", "-T", "broker", "tunemq", "keygen", "/keys", "--client", "ann", "--role", "user")
    (agent,) = stack.containers("agent")
    agents_key = tunemq.folder("secrets") / "from-agent.key"
    agents_key.write_text(docker("exec", agent, "sh", "-c", 'cat "$TUNEMQ_KEY"'))
    spec = tunemq.write("owned.json", {"command": "true", "trials": 1})

    refused = tunemq("submit", spec, "--key", agents_key, expect=3)
    tunemq("submit", spec, "--wait", "--key", copy_key(stack, tunemq, "ann"))

    assert "agent" in refused.stderr
    assert tunemq.json("status", "owned")["owner"] == "ann"
    assert {mount["Destination"] for mount in inspect(agent)["Mounts"]} == {"/agent-key", "/host"}


def test_one_variable_switches_the_zeromq_feed_on(stack, tunemq):
    address = f"tcp://127.0.0.1:{stack.env['TUNEMQ_FEED_PORT']}"
    example = ROOT / "examples/consumers/zmq_subscriber.py"
    subscriber = tunemq.spawn(sys.executable, example, address)
    spec = tunemq.write("tapped.json", {"command": "true", "trials": 1})

    # A subscriber gives no sign that it is connected, other than its first record.
    wait_until(lambda: tunemq("submit", spec, "--wait", "--fresh") and "\n" in subscriber.stdout)

    assert json.loads(subscriber.stdout.partition("\n")[0])["experiment"] == "tapped"


def test_serves_the_dashboard_to_those_who_have_its_token(stack, tunemq):
    port = stack.env["TUNEMQ_UI_PORT"]
    logged = rf"http://localhost:{port}/\?token=(\w+)"
    token = wait_until(lambda: re.search(logged, stack("logs", "--no-color", "ui")))[1]
    ui = Reader(int(port))

    assert ui.get("/api/agents").status == 401
    tunemq.wait_for_agents(1)
    assert len(ui.json(f"/api/agents?token={token}")) == 1


def test_autoscale_goes_from_no_agent_to_three_and_back_and_loses_nothing(stack, tunemq):
    tunemq.wait_for_agents(1)
    (only,) = tunemq.json("agents")
    stack.up(agents=0)
    tunemq.wait_for_agents(0)
    flags = ["--max", 3, "--interval", "200ms", "--cooldown", "1s"]
    command = ["sh", "-c", '"$0" {agents} && echo {agents} >scaled', ROOT / "compose/scale.sh"]
    scaler = tunemq.start("autoscale", *flags, "--", *command, env=stack.env)
    # Each agent counts its own memory, so it runs one of these however many cores the host has.
    spec = {"script": "while [ ! -e /tmp/gate ]; do sleep 0.1; done", "trials": 6}
    spec["resources"] = {"cpus": 0.1, "memory": only["capacity"]["memory"] * 2 // 3}
    tunemq("submit", tunemq.write("burst.json", spec))
    wait_until(lambda: len(tunemq.json("agents")) == 3, "three agents", DOCKER_PATIENCE)
    tunemq.wait_for_trials("running", 3, "burst")

    def offered_cpus():
        return sum(sum(agent["capacity"]["cpus"]) for agent in tunemq.json("agents"))

    host_cpus = pytest.approx(sum(only["capacity"]["cpus"]), abs=0.05)
    wait_until(lambda: offered_cpus() == host_cpus, "the replicas to share the host's CPUs")
    # Left to itself, compose would remove the newest first.
    *older, newest = sorted(stack.containers("agent"), key=lambda name: inspect(name)["Name"])
    for container in older:
        docker("exec", container, "touch", "/tmp/gate")
    tunemq.wait_for_agents(1)
    docker("exec", newest, "touch", "/tmp/gate")
    tunemq("watch", "burst")
    tunemq.wait_for_agents(0)

    trials = tunemq.results("burst")
    assert [trial["attempts"] for trial in trials] == [1] * 6
    assert len(agents_that_completed(tunemq, "burst")) == 3
    still_up = ("ps", "--quiet", *(f"--filter=id={name}" for name in (*older, newest)))
    wait_until(lambda: not docker(*still_up), "the containers to end")
    scaled = tunemq.path / "scaled"
    wait_until(lambda: scaled.read_text() == "0\n", "the last command", DOCKER_PATIENCE)
    scaler.stop()
    # Compose fails if a container goes while it lists them, so this waits for the scaling to end.
    assert_consumed_once(stack, "burst", trials)
    stack.up()


def test_the_gpu_override_is_valid():
    stack = Stack()
    stack.files.append("gpu.yaml")

    assert "driver: nvidia" in stack("config")


def test_keeps_its_state_when_recreated_and_a_standby_takes_over(stack, tunemq):
    tunemq("submit", tunemq.write("before.json", {"command": "echo kept", "trials": 1}), "--wait")
    stack("down")
    stack.files.append("standby.yaml")
    stack.up()
    tunemq.env["TUNEMQ_BROKER"] = f"{stack.broker},{stack.standby}"
    wait_until(lambda: tunemq("list", expect=None).returncode == 0, "a leader")
    submit_endless(tunemq, "failover")
    tunemq.wait_for_trials("completed", 2, "failover")

    standby_leads = "leading" in stack("logs", "standby")
    docker("kill", *stack.containers("standby" if standby_leads else "broker"))
    wait_until(lambda: tunemq("list", expect=None).returncode == 0, "the other broker")
    trials = finish(tunemq, "failover")

    assert_consumed_once(stack, "failover", trials)
    assert {trial["attempts"] for trial in trials} == {1}
    assert tunemq("logs", "before", "0").stdout == "kept\n"
