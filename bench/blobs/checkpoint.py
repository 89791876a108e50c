"""Moves a large checkpoint through a real broker, while another trial asks for verdicts.

    python3 bench/blobs/checkpoint.py [--mib 1024]

Prints the transfer's time beside that of hashing, copying and syncing the same file, the verdicts'
latency with and without the transfer, and the peak memory of the broker and the agent.
"""

import argparse
import json
import os
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TUNEMQ = str(Path(__file__).resolve().parents[2] / "build/bin/tunemq")
QUIET_SECONDS = 3

# Under the median rule, every report waits for the broker's verdict.
ASK_FOR_VERDICTS = """
import itertools, json, socket, sys, time
channel = socket.socket(fileno=3).makefile("rw")
with open(sys.argv[1], "w", buffering=1) as latencies:
    for step in itertools.count(1):
        start = time.time()
        print(json.dumps({"step": step, "metrics": {"loss": 1}}), file=channel, flush=True)
        channel.readline()
        print(start, time.time() - start, file=latencies)
        time.sleep(0.02)
"""


def tunemq(*words: str) -> None:
    subprocess.run([TUNEMQ, *words], check=True, capture_output=True)


def submit(name: str, spec: dict[str, object], *flags: str) -> None:
    shared = {"ship": False, "trials": 1, "resources": {"cpus": 0.5}}
    Path(f"{name}.json").write_text(json.dumps(spec | shared))
    tunemq("submit", f"{name}.json", *flags)


def peak_mib(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def describe_verdicts(start: float, end: float) -> str:
    rows = [line.split() for line in Path("latencies").read_text().split("\n")[:-1]]
    waits = [1000 * float(wait) for began, wait in rows if start <= float(began) < end]
    return f"median {statistics.median(waits):.1f} ms, longest {max(waits):.0f} ms, of {len(waits)}"


def measure(mib: int, servers: dict[str, subprocess.Popen[bytes]]) -> None:
    subprocess.run(
        f"mkdir model; head -c {mib}M /dev/urandom >model/w; sync model/w", shell=True, check=True
    )
    start = time.time()
    subprocess.run(
        "tee copy <model/w | sha256sum >/dev/null; sync copy; rm copy", shell=True, check=True
    )
    floor = time.time() - start

    command = [sys.executable, "-c", ASK_FOR_VERDICTS, "latencies"]
    stopping = {"method": "median", "min_step": 1, "max_step": 1_000_000}
    submit("asker", {"command": command, "minimize": "loss", "early_stopping": stopping})
    quiet = time.time()
    time.sleep(QUIET_SECONDS)

    report = {"step": 1, "metrics": {"loss": 1}, "checkpoint": str(Path("model").resolve())}
    script = f"echo {shlex.quote(json.dumps(report))} >&3; read -r verdict <&3"
    start = time.time()
    submit("saver", {"script": script, "minimize": "loss"}, "--wait")
    end = time.time()
    tunemq("pull", "saver", "0", "pulled", "--checkpoint")
    subprocess.run(["cmp", "model/w", "pulled/w"], check=True)

    print(f"Checkpoint of {mib} MiB: {end - start:.1f} s; hash, copy and sync: {floor:.1f} s")
    print(f"Verdicts before: {describe_verdicts(quiet, start)}")
    print(f"Verdicts during: {describe_verdicts(start, end)}")
    for name, process in servers.items():
        print(f"Peak memory of the {name}: {peak_mib(process):.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description="Moves a large checkpoint through a broker.")
    parser.add_argument("--mib", type=int, default=1024)
    args = parser.parse_args()

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    os.environ |= {"TUNEMQ_BROKER": address, "TUNEMQ_KEY": "keys/client.key"}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        tunemq("keygen", "keys")
        flags = {
            "agent": ["--dir", "agent", "--cpus", "1"],
            "broker": ["--listen", address, "--keys", "keys"],
        }
        servers = {
            name: subprocess.Popen([TUNEMQ, name, *words], stderr=subprocess.DEVNULL)
            for name, words in flags.items()
        }
        try:
            measure(args.mib, servers)
        finally:
            for process in servers.values():
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main()
