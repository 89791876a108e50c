"""A folder in which a test uses the real program, with real servers on loopback."""

import json
import os
import signal
import textwrap
from pathlib import Path

from processes import (
    Process,
    children,
    command_line,
    descendants,
    free_port,
    is_listening,
    kill,
    wait_until,
)

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TUNEMQ_BINARY", ROOT / "build/bin/tunemq")).resolve()


class Server:
    """Listens on a loopback port. After `kill` or `stop`, `start` brings it back there."""

    def __init__(self, launch, port, address):
        self._launch = launch
        self.port = port
        self.address = address
        self.process = None

    def start(self, wait=True):
        self.process = self._launch()
        if wait:
            wait_until(
                lambda: self.process.returncode is not None or is_listening(self.port),
                self.address,
            )
            assert self.process.returncode is None, str(self.process)
        return self

    def stop(self):
        self.process.stop()

    def kill(self):
        self.process.kill()


class Workspace:
    """Commands run in `path`, with `env`. Servers and agents keep their files outside it."""

    def __init__(self, root):
        self.root = root
        self.path = self.folder("work")
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("TUNEMQ_")
        }
        self.env["TUNEMQ_HOST_DIR"] = str(self.folder("host"))
        self.processes = []
        self._strangers = children(os.getpid())

    def folder(self, name):
        """A folder beside the working one, which no snapshot includes."""
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def write(self, name, content, executable=False):
        """Writes text, dedented, or a dict as JSON, in the working folder."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        file.write_text(textwrap.dedent(content).lstrip("\n") if is_text else json.dumps(content))
        if executable:
            file.chmod(0o755)
        return file

    def spawn(self, *words, env=None, **popen):
        """Starts any program. `env` adds to the workspace's; other keywords are Popen's."""
        output = self.folder("output") / str(len(self.processes))
        popen = {"cwd": self.path, "env": self.env | (env or {})} | popen
        self.processes.append(Process(words, output, **popen))
        return self.processes[-1]

    def start(self, *arguments, **options):
        """Starts `tunemq ARGUMENTS` in the background."""
        return self.spawn(BINARY, *arguments, **options)

    def __call__(self, *arguments, expect=0, **options):
        """Runs `tunemq ARGUMENTS` to its end, and checks its exit status."""
        return self.start(*arguments, **options).wait(expect)

    def json(self, *arguments):
        """The output of `tunemq ARGUMENTS --json`."""
        return json.loads(self(*arguments, "--json").stdout)

    def results(self, *arguments):
        """The trial records, in order."""
        lines = self("results", *arguments, "--format", "jsonl").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def run(self, spec, *flags, **options):
        """Runs a spec to its end with `tunemq run`, and returns the trial records."""
        self.write("spec.yaml", spec)
        self("run", "spec.yaml", *flags, **options)
        return self.results()

    def run_through_outage(self, broker):
        """Runs the one trial of spec.yaml while the broker is down, and waits for its result.

        The trial must create the file `ready`, wait for `gate`, and end by creating `finished`.
        """
        self("submit", "spec.yaml")
        self.agent("a")
        wait_until((self.path / "ready").exists, "the trial")
        broker.kill()
        (self.path / "gate").touch()
        wait_until((self.path / "finished").exists, "the trial's end")
        broker.start()
        self.wait_for_trials("completed")

    def run_on_agent(self, spec, *agent_flags, **options):
        """Submits a spec that works in place to a new broker, and returns its one agent, `a`."""
        self.broker()
        self.write("spec.yaml", {"ship": False} | spec)
        self("submit", "spec.yaml")
        return self.agent("a", *agent_flags, **options)

    def wait_for_trials(self, state, count=1, *arguments):
        """Waits until at least `count` trials are in `state`, and returns the status."""

        def reached():
            done = self("status", *arguments, "--json", expect=None)
            status = json.loads(done.stdout) if done.stdout else None
            return status and status["counts"][state] >= count and status

        return wait_until(reached, f"{count} {state} trials")

    def redis(self, *arguments):
        """Starts a Redis with durable settings."""
        port = free_port()
        words = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        words += ["--dir", self.folder(f"redis-{port}")]
        words += ["--appendonly", "yes", "--appendfsync", "always", *arguments]
        return Server(lambda: self.spawn(*words), port, f"redis://127.0.0.1:{port}").start()

    def broker(self, *arguments, redis=None, wait=True):
        """Starts a broker, with a private Redis unless `redis` is a Server or an address.

        All brokers of a workspace share one folder, as a broker and its standby do. Later commands
        reach the first one through TUNEMQ_BROKER.
        """
        port = free_port()
        address = f"tcp://127.0.0.1:{port}"
        words = ["broker", "--listen", address, "--dir", self.folder("broker"), *arguments]
        if redis:
            words += ["--redis", getattr(redis, "address", redis)]
        server = Server(lambda: self.start(*words), port, address).start(wait)
        self.env.setdefault("TUNEMQ_BROKER", address)
        return server

    def agent(self, name, *arguments, host=None, broker=None, env=None):
        """Starts an agent. It has a machine to itself, unless several name the same `host`."""
        home = self.folder(f"agent-{name}")
        words = ["agent", "--broker", broker or self.env["TUNEMQ_BROKER"], "--name", name]
        claims = {"TUNEMQ_HOST_DIR": str(self.folder(f"host-{host or name}"))}
        return self.start(*words, "--dir", home, *arguments, cwd=home, env=claims | (env or {}))

    def wait_for_agents(self, count):
        wait_until(lambda: len(self.json("agents")) == count, f"{count} agents")

    def living(self):
        """The command line of each process that descends from this test, by pid."""
        return {pid: command_line(pid) for pid in descendants(os.getpid(), self._strangers)}

    def assert_nothing_left(self, timeout=30):
        try:
            wait_until(lambda: not self.living(), timeout=timeout)
        except AssertionError:
            raise AssertionError(f"processes are left: {self.living()}") from None

    def close(self):
        """Kills what the test started itself. Whatever those started must then go by itself."""
        for process in reversed(self.processes):
            if process.returncode is None:
                process.kill()
        try:
            self.assert_nothing_left()
        finally:
            for pid in self.living():
                kill(pid, signal.SIGKILL)
