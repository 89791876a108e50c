"""Small trials in shell, which start in a millisecond, and ways to read their records."""

import shlex
import sys
from collections import Counter

PYTHON = sys.executable

# Prints a bowl whose lowest point is x = 0.3.
BOWL = """awk -v x="$PARAM_x" 'BEGIN { print "loss=" (x - 0.3) ^ 2 }'"""


def bowl(**keys):
    """A spec that minimises BOWL, with `keys` added."""
    space = {"x": {"uniform": [0, 1]}}
    return {"script": BOWL, "minimize": "loss", "params": space, "seed": 1} | keys


def jobs(script, count, **keys):
    """A spec for a batch that runs `script` with PARAM_n from 0. Its seed is fixed."""
    return {"script": script, "params": {"n": list(range(count))}, "seed": 1} | keys


def wait_for_file(path):
    """A line of script that holds a trial until the test creates `path`."""
    return f"while [ ! -e {shlex.quote(str(path))} ]; do sleep 0.05; done"


def report(step, loss, checkpoint=None):
    """Lines of script that report on the socket and leave the answer in $verdict."""
    extra = f', \\"checkpoint\\": \\"{checkpoint}\\"' if checkpoint else ""
    message = f'{{\\"step\\": {step}, \\"metrics\\": {{\\"loss\\": {loss}}}{extra}}}'
    return f'echo "{message}" >&3; read -r verdict <&3'


def states(trials):
    return Counter(trial["state"] for trial in trials)


def column(trials, key):
    return [trial[key] for trial in trials]
