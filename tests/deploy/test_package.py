"""The Debian package, in a container that has nothing else. scripts/test-compose runs these."""

import json
import os

import pytest
from containers import DOCKER_PATIENCE, docker

pytestmark = pytest.mark.timeout(DOCKER_PATIENCE)


@pytest.fixture(scope="module")
def shell(packages):
    """Runs a script there, as a user with no rights, once the package is installed."""
    base = os.environ["TUNEMQ_BASE"]
    container = docker("run", "--detach", "--rm", "--init", base, "sleep", "1800").strip()

    def run(script, user="nobody"):
        return docker("exec", "--user", user, "--workdir", "/tmp", container, "bash", "-ec", script)

    try:
        docker("cp", packages["tunemq"], f"{container}:/tmp/tunemq.deb")
        run("apt-get -qq update; apt-get -qq install --no-install-recommends ./tunemq.deb", "root")
        yield run
    finally:
        docker("rm", "--force", container)


def test_runs_an_example(shell):
    best = shell("""
        cp -r /usr/share/tunemq/examples/own_searcher example; cd example
        tunemq run -p 'room=uniform(0,40)' -p 'rate=uniform(0,0.2)' --minimize error --trials 20 \
            -- awk -v room={room} -v rate={rate} -f fit.awk cooling.txt >&2
        tunemq best --json
    """)

    assert json.loads(best)["state"] == "completed"


def test_completes_commands_and_their_options(shell):
    def completions(line):
        return shell(f"""
            source /usr/share/bash-completion/completions/tunemq
            COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _tunemq tunemq || true; echo "${{COMPREPLY[@]}}"
        """).split()

    assert completions("tunemq ag") == ["agent", "agents"]
    assert completions("tunemq --v") == ["--version"]
    assert completions("tunemq agent --name a --idle") == ["--idle-exit"]
    assert completions("tunemq run -- train --d") == []
