"""Seeded faults on real processes, all through one long experiment.

The long run: TUNEMQ_CHAOS_TRIALS=20000 .venv/bin/pytest -s --timeout 0 tests/faults/test_chaos.py
"""

import contextlib
import json
import os
import random
import signal
import time
from collections import Counter
from functools import partial
from pathlib import Path

import redis
from faults import CAN_CUT_NETWORKS, Network
from processes import children, command_line, free_port, kill, wait_until
from workspace import BINARY

TRIALS = int(os.environ.get("TUNEMQ_CHAOS_TRIALS", 600))
SEED = int(os.environ.get("TUNEMQ_CHAOS_SEED", 1))
TRIALS_PER_FAULT = 35
FAULTS_PER_NEIGHBOUR = 3
SPEC = {
    "script": 'sleep 0.04; echo "y=$PARAM_n"',
    "params": {"n": {"int": [0, TRIALS - 1]}},
    "search": "grid",
    "minimize": "y",
}
# Other people's experiments, each of which must harm only itself.
NEIGHBOURS = {
    "a huge step": {"script": "echo step=1798212399042490 y=1", "minimize": "y"},
    "bytes that are no text": {"script": r"printf '\377\376 y=\0'; exit 1", "minimize": "y"},
    "large parameters": {"script": "true", "params": {"n": [1, 2, 3], "text": "x" * 100_000}},
    "a flood of reports": {"script": "seq 3000 | sed 's/.*/step=& y=1/'", "minimize": "y"},
    "a bad node": {"script": '[ -z "$BAD_NODE" ]', "params": {"n": {"int": [1, 12]}}},
}


class Fleet:
    """Redis, two brokers and three agents. The agent `steady` is never killed, so that its use of
    memory and descriptors can be followed; `far` is behind a cable that can be cut."""

    def __init__(self, tunemq):
        self.tunemq = tunemq
        self.network = Network(tunemq) if CAN_CUT_NETWORKS else None
        self.core, edge = (self.network.core, self.network.edge) if self.network else ([], [])
        host = Network.CORE_HOST if self.network else "127.0.0.1"
        addresses = [f"tcp://{host}:{free_port()}" for _ in range(2)]
        tunemq.env["TUNEMQ_BROKER"] = ",".join(addresses)

        data = tunemq.folder("redis")
        self.socket = str(data / "socket")
        self.redis = redis.Redis(unix_socket_path=self.socket, socket_timeout=0.1, retry=None)
        self.commands = {"redis": ["redis-server", "--port", 0, "--unixsocket", self.socket]}
        self.commands["redis"] += ["--dir", data, "--appendonly", "yes", "--appendfsync", "always"]
        for index, address in enumerate(addresses):
            self.commands[f"broker{index}"] = [
                *(*self.core, BINARY, "broker", "--listen", address, "--insecure"),
                *("--redis", f"unix://{self.socket}", "--agent-timeout", "4s"),
                *("--dir", tunemq.folder(f"broker{index}"), "--blobs", tunemq.folder("blobs")),
            ]
        for name, place in [("steady", self.core), ("near", self.core), ("far", edge)]:
            flags = ["--name", name, "--cpus", 2, "--dir", tunemq.folder(name)]
            self.commands[name] = [*place, BINARY, "agent", *flags]
        self.running = {}
        self.repairs = []
        self.cursor = b"0-0"
        self.results = 0
        self.keep_up()

    def keep_up(self):
        """Does what a process manager would, and undoes the faults whose time is over."""
        for due, repair in [entry for entry in self.repairs if entry[0] <= time.monotonic()]:
            self.repairs.remove((due, repair))
            repair()
        for name, words in self.commands.items():
            old = self.running.get(name)
            if old is None or old.returncode is not None:
                # A broker that starts while Redis is away says so, and exits.
                assert old is None or old.returncode in (-signal.SIGKILL, 3), str(old)
                claims = {"TUNEMQ_HOST_DIR": str(self.tunemq.folder(f"host-{name}"))}
                fault = {"BAD_NODE": "1"} if name == "near" else {}
                self.running[name] = self.tunemq.spawn(*words, env=claims | fault)

    def client(self, *arguments):
        """Its output, or nothing if no broker leads at the moment."""
        done = self.tunemq.spawn(*self.core, BINARY, *arguments).wait(expect=None)
        return done.stdout if done.returncode == 0 else None

    def results_so_far(self):
        self.keep_up()
        with contextlib.suppress(redis.RedisError):
            for entry, fields in self.redis.xrange("tunemq:results", b"(" + self.cursor):
                self.cursor = entry
                self.results += json.loads(fields[b"json"])["experiment"] == "chaos"
            return self.results
        return 0

    def has_ended(self):
        self.keep_up()
        listed = self.client("list", "--json")
        states = {one["name"]: one["state"] for one in json.loads(listed or "[]")}
        return states.get("chaos") == "completed" and "running" not in states.values()

    def add_neighbour(self, number):
        """Submits the next of NEIGHBOURS, and returns what it is."""
        name, spec = list(NEIGHBOURS.items())[number % len(NEIGHBOURS)]
        file = self.tunemq.write(f"neighbour{number}.yaml", spec)
        wait_until(lambda: self.keep_up() or self.client("submit", file), "a leader")
        return name

    def read_feed(self):
        with redis.Redis(unix_socket_path=self.socket) as patient:
            return patient.xrange("tunemq:results")

    def pick(self, chance, kind, spared=None):
        """The pid of a process of that kind, if there is one."""
        names = {"redis": ["redis"], "broker": ["broker0", "broker1"]}.get(
            kind, [name for name in ("steady", "near", "far") if name != spared]
        )
        pid = self.running[chance.choice(names)].pid
        if kind != "supervisor":
            return pid
        return next((one for one in children(pid) if "supervisor" in command_line(one)), None)

    def strike(self, chance):
        """Causes one fault, and returns its name."""
        # Most are brief. Some outlast the lease and the agents' timeout.
        until = time.monotonic() + (chance.uniform(5, 7) if chance.random() < 0.08 else 0.3)
        if self.network and chance.random() < 0.1:
            self.network.cut()
            self.repairs.append((until, self.network.mend))
            return "partition"
        kind = chance.choice(["agent", "supervisor", "broker", "redis"])
        lethal = chance.random() < 0.5
        pid = self.pick(chance, kind, "steady" if lethal and kind == "agent" else None)
        if pid is None:
            return self.strike(chance)
        if not lethal:
            # A descriptor, since the pid may be another's by the time that this one is woken.
            with contextlib.suppress(ProcessLookupError):
                self.repairs.append((until, partial(wake, os.pidfd_open(pid))))
        kill(pid, signal.SIGKILL if lethal else signal.SIGSTOP)
        return f"{'kill' if lethal else 'stop'} {kind}"

    def footprint(self):
        """The private memory in KiB, and the descriptors, of the steady agent."""
        proc = Path(f"/proc/{self.running['steady'].pid}")
        memory = (proc / "status").read_text().partition("RssAnon:")[2].split()[0]
        return int(memory), len(list((proc / "fd").iterdir()))


def wake(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGCONT)
    os.close(pidfd)


def test_no_result_is_lost_or_doubled_and_nothing_is_left(tunemq):
    fleet = Fleet(tunemq)
    spec = tunemq.write("chaos.yaml", SPEC)
    wait_until(lambda: fleet.keep_up() or fleet.client("submit", spec), "a leader")
    chance = random.Random(SEED)
    faults = Counter()
    footprints = []
    for count in range(TRIALS_PER_FAULT, TRIALS - TRIALS_PER_FAULT, TRIALS_PER_FAULT):
        wait_until(lambda: fleet.results_so_far() >= count, f"{count} results")  # noqa: B023
        footprints.append(fleet.footprint())
        if len(footprints) % FAULTS_PER_NEIGHBOUR == 0:
            faults[fleet.add_neighbour(len(footprints) // FAULTS_PER_NEIGHBOUR)] += 1
        faults[fleet.strike(chance)] += 1
    wait_until(lambda: fleet.results_so_far() and not fleet.repairs, "the faults to pass")
    wait_until(fleet.has_ended, "the end")
    lines = wait_until(
        lambda: fleet.keep_up() or fleet.client("results", "chaos", "--format", "jsonl")
    )

    trials = [json.loads(line) for line in lines.splitlines()]
    feed = [json.loads(fields[b"json"]) for _, fields in fleet.read_feed()]
    assert [record["id"] for record in feed] == list(range(1, len(feed) + 1))
    ours = [record for record in feed if record["experiment"] == "chaos"]
    published = [record["trial"] for record in ours if record["type"] == "trial_finished"]
    assert sorted(published, key=lambda trial: trial["trial"]) == trials
    assert [trial["params"]["n"] for trial in trials] == list(range(TRIALS))
    # A trial may meet more faults than its allowance for lost agents; it then fails, and says so.
    unlucky = [trial for trial in trials if trial["score"] != trial["params"]["n"]]
    assert {(trial["error"]["kind"], trial["attempts"] >= 4) for trial in unlucky} <= {
        ("lost", True)
    }
    wait_until(
        lambda: not any("sleep 0.04" in line for line in tunemq.living().values()), "orphans to go"
    )

    quarter = len(footprints) // 4
    early, late = (
        tuple(map(max, zip(*part, strict=True)))
        for part in (footprints[quarter : 2 * quarter], footprints[-quarter:])
    )
    print(f"\n{faults.total()} faults: {dict(sorted(faults.items()))}")
    print(
        f"{TRIALS} trials, {sum(t['attempts'] > 1 for t in trials)} run again, {len(unlucky)} lost"
    )
    print(f"steady agent (KiB, descriptors): second quarter {early}, last quarter {late}")
    assert late[1] <= early[1] + 16
