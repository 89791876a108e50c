"""A large batch of real jobs that print one line: its rate, its memory and disk, and its outputs.

scripts/bench-speed builds and runs this.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .sites import PROGRAM, Process, Site, resident_kib, running

JOB = ["echo", "{f}"]
JOB_WITH_A_FILE = ["sh", "-c", 'echo "$0" > "$TUNEMQ_TRIAL_DIR/out"', "{f}"]


@contextmanager
def fleet(port: int, items: int) -> Iterator[tuple[Site, Process]]:
    """A broker with one real agent, and a file of so many names."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as work:
        site = Site(folder, port)
        lines = (f"data/part-{index % 100:02}/sample-{index:07}.wav\n" for index in range(items))
        Path(folder, "items").write_text("".join(lines))
        agent = [PROGRAM, "agent", "--broker", site.address, "--dir", work]
        with site.broker() as broker, running(*agent):
            while not json.loads(site.client("agents", "--json")):
                time.sleep(0.05)
            yield site, broker


def submit(site: Site, *flags: str, job: list[str] = JOB) -> None:
    each = ["--each", f"f={site.folder}/items", "--set", "ship=false", "--name", "batch"]
    site.client("submit", *each, *flags, "--broker", site.address, "--", *job)


def a_million_items(port: int, items: int) -> None:
    with fleet(port, 10_000) as (site, _):
        start = time.monotonic()
        submit(site, "--wait")
        small = 10_000 / (time.monotonic() - start)
    with fleet(port, items) as (site, broker):
        before, start = resident_kib(broker.pid), time.monotonic()
        submit(site)
        while site.completed() == 0:
            pass
        first = time.monotonic() - start
        waiting = 1024 * (resident_kib(broker.pid) - before) / items
        print(f"{items} items: the first job ends in {first:.1f} s; {waiting:.0f} B for each item")
        rate = site.rate(15)
        print(f"{rate:.0f} jobs/s, {rate / small:.2f} of the {small:.0f} of a batch of 10,000")


def disk_use(folder: str) -> tuple[int, int]:
    """Bytes and inodes."""
    stats = [path.lstat() for path in Path(folder).rglob("*") if path.name != "items"]
    return sum(512 * stat.st_blocks for stat in stats), len(stats)


def print_time_of(site: Site, words: list[str], run: float) -> None:
    start = time.monotonic()
    command = [str(PROGRAM), *words, "--broker", site.address]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    print(f"{words[0]}: {(time.monotonic() - start) / run:.3f} of the run")


def files(port: int, jobs: int) -> None:
    with fleet(port, jobs) as (site, _), tempfile.TemporaryDirectory() as out:
        start = time.monotonic()
        submit(site, "--wait", job=JOB_WITH_A_FILE)
        print_time_of(site, ["pull", "batch", "all", out], time.monotonic() - start)


def outputs(port: int, jobs: int) -> None:
    with fleet(port, jobs) as (site, broker), tempfile.TemporaryDirectory() as out:
        before, start = resident_kib(broker.pid), time.monotonic()
        submit(site, "--wait")
        run = time.monotonic() - start
        memory = (resident_kib(broker.pid) - before) / jobs
        size, inodes = disk_use(site.folder)
        print(f"{jobs} jobs in {run:.1f} s; each holds {memory:.2f} KiB of memory")
        print(f"each takes {size / jobs / 1024:.2f} KiB of disk and {inodes / jobs:.4f} inodes")
        for words in (
            ["logs", "batch", "all"],
            ["results", "batch", "--format", "csv"],
            ["export", "batch", "-o", f"{out}/export"],
            ["report", "batch", "-o", f"{out}/report"],
        ):
            print_time_of(site, words, run)
        print(f"the report has {Path(out, 'report').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=17700)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--jobs", type=int, default=100_000)
    options = parser.parse_args()
    a_million_items(options.port, options.items)
    outputs(options.port, options.jobs)
    files(options.port, options.jobs // 10)
