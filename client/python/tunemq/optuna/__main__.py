"""Runs a script that says `import optuna` as if it said `import tunemq.optuna as optuna`."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

import optuna

from tunemq.optuna import _study


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tunemq.optuna", description=__doc__)
    parser.add_argument("--jobs", type=int, metavar="N", help="trials at once, in place of n_jobs")
    parser.add_argument("--broker", metavar="ADDR", help="run the trials on this fleet")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGS")
    options = parser.parse_args()
    if options.jobs is not None and options.jobs < 1 and options.jobs != -1:
        parser.error(f"--jobs is a count above 0, or -1 for every core, not {options.jobs}")
    if not os.path.exists(options.script):
        parser.error(f"there is no file {options.script}")

    given = {"n_jobs": options.jobs, "broker": options.broker}
    _study.OVERRIDES.update({name: value for name, value in given.items() if value is not None})
    for module in (optuna, optuna.study, optuna.study.study):
        vars(module).update(create_study=_study.create_study, load_study=_study.load_study)
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(options.script))
    # As under Python itself, `__file__` must still name the script after a change of folder.
    runpy.run_path(os.path.abspath(options.script), run_name="__main__")


main()
