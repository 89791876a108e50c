"""Where one broker tops out, with many agents and with many trials in one experiment.

scripts/bench-speed builds and runs this. All processes share this machine's cores.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import redis

BIN = Path(__file__).resolve().parents[2] / "build/bin"
SPEC = {"command": "true", "minimize": "loss", "search": "random", "trials": "unlimited"}
SPEC_PARAMS = {"params": {name: {"uniform": [0, 1]} for name in "abc"}, "ship": False}
SLOTS = 8
EVENTS_PER_TRIAL_AIMED_AT = 10


@contextmanager
def running(*words: object) -> Iterator["subprocess.Popen[str]"]:
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(word) for word in words], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


class Site:
    """A broker on a private Redis, with one endless experiment."""

    def __init__(self, folder: str, port: int) -> None:
        self.folder = folder
        self.address = f"tcp://127.0.0.1:{port}"
        self.broker = [BIN / "tunemq", "broker", "--dir", folder, "--listen", self.address]

    def client(self, *words: str) -> str:
        command = [str(BIN / "tunemq"), *words, "--broker", self.address]
        while (done := subprocess.run(command, capture_output=True, text=True)).returncode == 3:
            pass  # The broker is still loading.
        done.check_returncode()
        return done.stdout

    def submit(self) -> None:
        spec = Path(self.folder, "load.json")
        spec.write_text(json.dumps(SPEC | SPEC_PARAMS))
        self.client("submit", str(spec))

    def completed(self) -> int:
        return int(json.loads(self.client("status", "--json"))["counts"]["completed"])

    def status_milliseconds(self) -> float:
        start = time.monotonic()
        self.completed()
        return 1000 * (time.monotonic() - start)

    def agents(self, count: int, milliseconds: float) -> Any:
        return running(BIN / "bench_agents", self.address, count, SLOTS, round(milliseconds))

    def rate(self, seconds: float) -> float:
        time.sleep(3)  # For the agents to connect and fill up.
        before, start = self.completed(), time.monotonic()
        time.sleep(seconds)
        return (self.completed() - before) / (time.monotonic() - start)

    def redis_alone(self) -> float:
        """Events a second, of 150 bytes, stored in synced batches of 256."""
        store = redis.Redis(unix_socket_path=f"{self.folder}/run/redis.sock")
        batch = "for _ = 1, 256 do redis.call('XADD', 'floor', '*', 'event', ARGV[1]) end"
        start = time.monotonic()
        for _ in range(400):
            store.eval(batch, 0, "x" * 150)
        return 400 * 256 / (time.monotonic() - start)


def resident_kib(pid: int) -> int:
    """Of a process and its children: the broker and its Redis."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss_Anon:")[2].split()[0]
    return int(own) + sum(resident_kib(int(child)) for child in children)


@contextmanager
def fresh_site(port: int) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, running(*(site := Site(folder, port)).broker):
        site.submit()
        yield site


def summary(values: list[float]) -> str:
    return f"{statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})"


def many_agents(port: int, count: int, rounds: int) -> None:
    floors, tops = [], []
    for _ in range(rounds):
        with fresh_site(port) as site:
            floors.append(site.redis_alone())
        with fresh_site(port) as site, site.agents(count, 0):
            tops.append(site.rate(8))
    print(f"{count} agents: {summary(tops)} trials/s; Redis alone: {summary(floors)} events/s")

    for share in (1 / 2, 1 / 4):
        load = share * statistics.median(floors) / EVENTS_PER_TRIAL_AIMED_AT
        rates, refills = [], []
        for _ in range(rounds):
            with (
                fresh_site(port) as site,
                site.agents(count, 1000 * count * SLOTS / load) as agents,
            ):
                rates.append(site.rate(8))
                agents.terminate()
                refills.append(json.loads(agents.communicate()[0]))
        median, p99 = (summary([one[key] for one in refills]) for key in ("median_ms", "p99_ms"))
        print(f"at {summary(rates)} trials/s: half refilled in {median} ms, 99% in {p99} ms")


def many_trials(port: int, sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder, port)
        with running(*site.broker) as broker:
            site.submit()
            began = since = time.monotonic()
            before = 0
            with site.agents(16, 0):
                for size in sizes:
                    while (done := site.completed()) < size:
                        time.sleep(0.25)
                    each = (time.monotonic() - since) / (done - before)
                    memory = resident_kib(broker.pid) / done
                    status = [site.status_milliseconds() for _ in range(9)]
                    print(
                        f"{done} trials: {1e6 * each:.0f} us a trial, {memory:.2f} KiB a trial, "
                        f"status in {summary(status)} ms"
                    )
                    before, since = site.completed(), time.monotonic()
            took = time.monotonic() - began
        start = time.monotonic()
        with running(*site.broker):
            site.completed()
            print(f"the run took {took:.1f} s, and a restart {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=17700)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    many_agents(options.port, options.agents, options.rounds)
    many_trials(options.port, options.trials)
