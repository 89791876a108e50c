"""Docker, and the compose stack under a name and on ports of its own."""

import json
import os
import shlex
import subprocess

from processes import free_port, wait_until
from workspace import ROOT

IMAGE = "tunemq-test"
DOCKER_PATIENCE = 600


def output_of(*words, timeout=DOCKER_PATIENCE, **options):
    """Runs a command that must succeed, and returns its stdout."""
    words = [str(word) for word in words]
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def docker(*words):
    return output_of("docker", *words)


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def build_images(package):
    """Not through compose, whose newer versions need a BuildKit plug-in that may be absent."""
    words = ["build", "--file", ROOT / "compose/Dockerfile", "--force-rm"]
    words += ["--build-arg", f"BASE={os.environ['TUNEMQ_BASE']}"]
    words += ["--build-arg", f"DEB={package.relative_to(ROOT)}"]
    for target, suffix in {"runtime": "", "agent": "-agent", "consumer": "-consumer"}.items():
        docker(*words, "--target", target, "--tag", IMAGE + suffix, ROOT)


class Stack:
    def __init__(self):
        self.files = ["compose.yaml"]
        ports = set()
        while len(ports) < 5:
            ports.add(free_port())
        names = ("PORT", "BLOB_PORT", "STANDBY_PORT", "STANDBY_BLOB_PORT", "UI_PORT")
        self.env = {name: text for name, text in os.environ.items() if "TUNEMQ_" not in name}
        self.env |= {f"TUNEMQ_{name}": str(ports.pop()) for name in names}
        self.env |= {"TUNEMQ_IMAGE": IMAGE, "COMPOSE_PROJECT_NAME": f"{IMAGE}-{os.getpid()}"}
        self.env["COMPOSE_HTTP_TIMEOUT"] = str(DOCKER_PATIENCE)
        self.broker = f"127.0.0.1:{self.env['TUNEMQ_PORT']}"
        self.standby = f"127.0.0.1:{self.env['TUNEMQ_STANDBY_PORT']}"

    def __call__(self, *words):
        files = [word for file in self.files for word in ("--file", file)]
        compose = shlex.split(os.environ["COMPOSE"])
        return output_of(*compose, *files, *words, cwd=ROOT / "compose", env=self.env)

    def up(self, agents=1):
        self("up", "--detach", "--no-build", "--scale", f"agent={agents}")

    def containers(self, *services):
        return self("ps", "--quiet", *services).split()

    def wait_until_healthy(self):
        for container in self.containers():
            wait_until(
                lambda name=container: inspect(name)["State"]["Health"]["Status"] == "healthy",
                f"{inspect(container)['Name']} to be healthy",
            )

    def consumed(self):
        """The records that the consumer has printed."""
        (consumer,) = self.containers("consumer")
        return [json.loads(line) for line in docker("logs", consumer).splitlines()]
