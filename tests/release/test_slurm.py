"""`autoscale` on Debian's Slurm, in containers. `scripts/check-release slurm` runs these."""

import json
import os
import shutil

import pytest
from containers import DOCKER_PATIENCE, docker
from processes import wait_until
from workspace import ROOT

pytestmark = pytest.mark.timeout(2 * DOCKER_PATIENCE)

IMAGE = "tunemq-test-slurm"
MUNGE = "service munge start"
SBATCH = "--cpus-per-task=1 --mem=500M"


class Cluster:
    """The machines head, node1 and node2, which share the folder /shared."""

    def __init__(self):
        self.name = f"{IMAGE}-{os.getpid()}"
        self.containers = {}

    def start(self, host, script):
        words = ["--detach", "--init", "--hostname", host, "--network-alias", host]
        words += ["--network", self.name, "--volume", f"{self.name}:/shared", "--workdir=/shared"]
        words += ["--env=TUNEMQ_BROKER=tcp://head:7700", "--env=TUNEMQ_KEY=/shared/keys/client.key"]
        self.containers[host] = docker("run", *words, IMAGE, "bash", "-ec", script).strip()

    def __call__(self, script):
        """Runs a script on the head, and returns its output."""
        return docker("exec", self.containers["head"], "bash", "-ec", script)

    def spawn(self, script):
        """Starts a program on the head, and returns its pid there."""
        return self(f"{script} >>background.log 2>&1 & echo $!").strip()

    def submit(self, name, count):
        """Submits trials that each wait for the file /shared/NAME.gate."""
        spec = {"script": f"while [ ! -e /shared/{name}.gate ]; do sleep 0.1; done"}
        spec |= {"trials": count, "ship": False}
        self(f"echo '{json.dumps(spec)}' >{name}.json; tunemq submit {name}.json")

    def agents(self):
        return json.loads(self("tunemq agents --json"))

    def jobs(self):
        return sorted(self("squeue --noheader --format %T").split())

    def finish(self, name):
        """Opens the gate, and returns each trial's state and number of attempts."""
        self(f"touch {name}.gate; tunemq watch {name}")
        trials = map(json.loads, self(f"tunemq results {name} --format jsonl").splitlines())
        return [(trial["state"], trial["attempts"]) for trial in trials]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    context = shutil.copytree(ROOT / "tests/release/slurm", tmp_path_factory.mktemp("image") / "in")
    (package,) = (ROOT / "dist").glob("tunemq_*.deb")
    shutil.copy(package, context / "tunemq.deb")
    base = f"--build-arg=BASE={os.environ['TUNEMQ_BASE']}"
    docker("build", "--force-rm", base, "--tag", IMAGE, context)


@pytest.fixture
def cluster(image):
    cluster = Cluster()
    docker("network", "create", "--internal", cluster.name)
    try:
        cluster.start("head", f"{MUNGE}; exec sleep 3600")
        for node in ("node1", "node2"):
            cluster.start(node, f"{MUNGE}; exec slurmd -D")
        docker("cp", ROOT / "deploy/slurm", f"{cluster.containers['head']}:/shared/")
        cluster("tunemq keygen keys; tunemq keygen keys --client agent --role agent")
        cluster.spawn("tunemq broker --listen tcp://0.0.0.0:7700 --keys keys --dir /var/tmp/broker")
        wait_until(lambda: cluster("munge --no-input || true"), "munge")
        cluster.spawn("slurmctld -D")
        wait_until(lambda: cluster("sinfo -hN -o %T || true").split() == ["idle"] * 2, "the nodes")
        wait_until(lambda: cluster("tunemq agents --json || true"), "the broker")
        yield cluster
    finally:
        try:
            print(cluster("tail -n 30 *.log || true"))
        finally:
            docker("rm", "--force", *cluster.containers.values())
            docker("network", "rm", cluster.name)
            docker("volume", "rm", cluster.name)


def autoscale(cluster, most, options="", variables=""):
    cluster.spawn(
        f"{variables} tunemq autoscale --max {most} --interval 500ms --cooldown 2s --"
        f" slurm/scale.sh {{agents}} {SBATCH} {options} slurm/agent.sbatch --key keys/agent.key"
    )


def test_submits_agents_as_the_queue_needs_them_and_gives_the_nodes_back(cluster):
    autoscale(cluster, most=3)

    cluster.submit("burst", 6)

    wait_until(lambda: cluster.jobs() == ["PENDING", "RUNNING", "RUNNING"], "three jobs")
    wait_until(lambda: sum(len(agent["running"]) for agent in cluster.agents()) == 2, "two trials")
    assert {agent["host"] for agent in cluster.agents()} == {"node1", "node2"}
    cluster("tunemq update burst --set concurrency=2")
    wait_until(lambda: cluster.jobs() == ["RUNNING", "RUNNING"], "the queued job to be cancelled")
    assert cluster.finish("burst") == [("completed", 1)] * 6
    wait_until(lambda: not cluster.jobs(), "an empty queue")


def test_an_agent_drains_before_its_time_limit_and_another_takes_over(cluster):
    cluster.submit("long", 3)

    autoscale(cluster, most=1, options="--time=10", variables="DRAIN_SECONDS=580")

    (first,) = wait_until(lambda: [one for one in cluster.agents() if one["draining"]], "draining")
    assert len(first["running"]) == 1
    assert cluster.finish("long") == [("completed", 1)] * 3
    rows = map(json.loads, cluster("tunemq results long --format jsonl").splitlines())
    assert [row["agent"] for row in rows].count(first["name"]) == 1
    job = first["name"].removeprefix("slurm-")
    wait_until(lambda: "JobState=COMPLETED" in cluster(f"scontrol show job {job}"), "its job's end")
