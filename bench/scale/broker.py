"""Where one broker tops out, with many agents and with many trials in one experiment.

scripts/bench-speed builds and runs this. All processes share this machine's cores.
"""

import argparse
import functools
import itertools
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgpack
import redis
import zmq

from .sites import PROGRAM, SLOTS, Site, resident_kib, summary


def redis_alone(site: Site) -> float:
    """Events a second, of 150 bytes, stored in synced batches of 256."""
    store = redis.Redis(unix_socket_path=f"{site.folder}/run/redis.sock")
    batch = "for _ = 1, 256 do redis.call('XADD', 'floor', '*', 'event', ARGV[1]) end"
    start = time.monotonic()
    for _ in range(400):
        store.eval(batch, 0, "x" * 150)
    return 400 * 256 / (time.monotonic() - start)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


@contextmanager
def fresh_site(port: int) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, (site := Site(folder, port)).broker():
        site.submit()
        yield site


def many_agents(port: int, count: int, rounds: int) -> None:
    floors, tops = [], []
    for _ in range(rounds):
        with fresh_site(port) as site:
            floors.append(redis_alone(site))
        with fresh_site(port) as site, site.agents(count, 0):
            tops.append(site.rate(8))
    print(f"{count} agents: {summary(tops)} trials/s; Redis alone: {summary(floors)} events/s")

    for share in (1 / 2, 1 / 4):
        load = share * statistics.median(tops)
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


def many_owners(port: int, agents: int, owners: int) -> None:
    """Each owner submits with a key. The agents use the Unix socket, which needs none."""
    rates = []
    for count in (1, owners):
        with tempfile.TemporaryDirectory() as folder:
            site, keys = Site(folder, port), f"{folder}/keys"
            site.address = f"ipc://{folder}/run/broker.sock"
            for owner in range(count):
                keygen = [str(PROGRAM), "keygen", keys, "--client", f"o{owner}", "--role", "user"]
                subprocess.run(keygen, check=True, capture_output=True)
            with site.broker("--keys", keys):
                for owner in range(count):
                    key = ["--key", f"{keys}/o{owner}.key", "--broker", site.listens_on]
                    site.submit(f"e{owner}", "unlimited", *key)
                with site.agents(agents, 0):
                    rates.append(site.rate(8))
    print(
        f"one owner: {rates[0]:.0f} trials/s; {owners}: {rates[1]:.0f}, {rates[1] / rates[0]:.2f}"
    )


def report_delays(site: Site, title: str, action: Callable[[], object]) -> None:
    """Asks for the status of a small experiment every 5 ms while `action` runs."""
    worker = threading.Thread(target=action)
    delays = []
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(site.address)
        request = msgpack.packb({"v": 1, "id": 1, "type": "status", "experiment": "small"})
        socket.send(request)
        socket.recv()
        start = time.monotonic()
        worker.start()
        # What a request leaves behind, such as freeing memory, is waited for too.
        while worker.is_alive() or time.monotonic() < start + 2:
            sent = time.monotonic()
            socket.send(request)
            socket.recv()
            delays.append(1000 * (time.monotonic() - sent))
            time.sleep(0.005)
    p99 = sorted(delays)[len(delays) * 99 // 100]
    took = time.monotonic() - start
    print(f"{title} ({took:.1f} s): 99% of requests in {p99:.0f} ms, all in {max(delays):.0f} ms")


def finish(site: Site, name: str, trials: int) -> None:
    with site.agents(16, 0):
        site.submit(name, trials, "--wait")


def many_trials(port: int, size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder, port)
        with site.broker() as broker:
            finish(site, "small", 10)
            site.submit()
            began = time.monotonic()
            with site.agents(16, 0):
                while (done := site.completed()) < size:
                    time.sleep(0.25)
            took = time.monotonic() - began
            print(f"{done} trials in {took:.1f} s, {resident_kib(broker.pid) / done:.2f} KiB each")
        with site.broker():
            restart = seconds_for(lambda: site.client("logs", "load", "0"))
            print(f"a restart takes {restart:.1f} s, 1/{took / restart:.1f} of the run")
            report_delays(site, "cancel", lambda: site.client("cancel", "load"))
        export = f"{folder}/export"
        commands = {
            "load": ["errors", "load"],
            "export": ["export", "load", "-o", export],
            "prune": ["prune", "--older-than", "0s", "--files-only"],
            "amend": ["submit", f"{folder}/load.json", "--amend", "--set", "early_stopping=asha"],
            "delete": ["delete", "load"],
            "import": ["import", export],
        }
        with site.broker():
            for title, words in commands.items():
                report_delays(site, title, functools.partial(site.client, *words))


def status_after_restart(port: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder, port)
        sizes = {"small": 1000, "large": 100_000}
        with site.broker():
            for name, trials in sizes.items():
                finish(site, name, trials)
        for (name, trials), flags in itertools.product(sizes.items(), [[], ["--json"]]):
            times = []
            ask = functools.partial(site.client, "status", name, *flags)
            for _ in range(5):
                with site.broker():
                    site.client("agents")
                    times.append(1000 * seconds_for(ask))
            print(f"the first status {flags} of {trials} finished trials: {summary(times)} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=17700)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    many_agents(options.port, options.agents, options.rounds)
    many_owners(options.port, options.agents, 100)
    status_after_restart(options.port)
    many_trials(options.port, options.trials)
