"""Measures tunemq and its peers in alternation, each in a new process and folder.

scripts/bench-speed runs this where there is no network but loopback, since Ray contacts outside
addresses by default.
"""

import argparse
import math
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLERS = ["our_tpe", "our_gp", "rustuna", "optuna"]
# Each measure's contenders, as `module.function` or a call of one. Ratios are to the last of them.
MEASURES = {
    "No-op commands/s": [
        "ours.commands",
        "others.hyperqueue_commands",
        "others.parallel_commands",
        "others.xargs_commands",
    ],
    "Commands that print a score/s": ["ours.scores", "others.xargs_scores"],
    "No-op Python trials/s": [
        "ours.functions_forked",
        "ours.functions_reused",
        "ray_tune.functions",
        "others.optuna_functions",
    ],
    "A report, ms": ["ours.report_between_rungs", "ours.report_at_a_rung", "ray_tune.report"],
    "Asking for a parameter, ms": ["ours.suggest"],
    "To the first trial, s": ["ours.first_trial", "ray_tune.first_trial"],
    "Idle memory, MiB": ["ours.idle_memory", "ray_tune.idle_memory"],
    "Digits, s": [
        "ours.digits_function",
        "ours.digits_script",
        "ray_tune.digits",
        "others.optuna_digits_in_one_process",
        "others.optuna_digits",
    ],
    **{
        f"A suggestion after {history:,} trials, ms": [
            f"suggestions.{tuner}({history})" for tuner in SAMPLERS
        ]
        for history in (1000, 10_000)
    },
}


def measure(contender: str) -> float:
    module = contender.partition(".")[0]
    call = contender if contender.endswith(")") else f"{contender}()"
    code = f"from bench.speed import {module}; print({call}, file=open('result', 'w'), flush=True)"
    path = os.pathsep.join(
        [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH", "")]
    )
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "PYTHONPATH": path,
            "OMP_NUM_THREADS": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "BENCH_LAUNCHED": str(time.time()),
        }
        with Path(folder, "log").open("w") as log:
            done = subprocess.run(
                [sys.executable, "-c", code],
                cwd=folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
                check=False,
            )
        if done.returncode != 0:
            log_end = Path(folder, "log").read_text()[-1500:]
            print(f"{contender} failed:\n{log_end}", file=sys.stderr)
            return math.nan
        return float(Path(folder, "result").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the contenders' names")
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex() if not is_down(name)] != ["lo"]:
        sys.exit("there is a network besides loopback; use scripts/bench-speed")

    print("| Measure | Contender | Median | Range | Ratio |\n|---|---|---|---|---|")
    for title, contenders in MEASURES.items():
        values: dict[str, list[float]] = {
            name: [] for name in contenders if re.search(options.only, name)
        }
        for _ in range(options.rounds):
            for name, seen in values.items():
                seen.append(measure(name))
        medians = [statistics.median(seen) for seen in values.values()]
        for (name, seen), median in zip(values.items(), medians, strict=True):
            spread = f"{min(seen):.4g} to {max(seen):.4g}"
            print(f"| {title} | {name} | {median:.4g} | {spread} | {median / medians[-1]:.3g} |")
        sys.stdout.flush()


def is_down(interface: str) -> bool:
    shown = subprocess.run(["ip", "link", "show", "up", interface], capture_output=True, check=True)
    return not shown.stdout


if __name__ == "__main__":
    main()
