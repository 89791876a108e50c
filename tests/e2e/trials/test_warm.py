"""Python trials that start from a process which has done its imports."""

import time

import pytest
from processes import children, kill, wait_until
from trials import PYTHON, column, states
from workspace import BINARY, ROOT

# Each import leaves a line, and the state that every fork starts from.
HEAVY = """
    import numpy.random

    with open("imports", "a") as file:
        file.write("x\\n")
    calls = []
"""


def run(tunemq, program, count, *flags, command=("train.py",), expect=0, **keys):
    if not (tunemq.path / "heavy.py").exists():
        tunemq.write("heavy.py", HEAVY)
    tunemq.write("train.py", program)
    spec = {
        "command": [PYTHON, *command, "{n}"],
        "params": {"n": list(range(count))},
        "search": "grid",
        "preload": ["heavy"],
    }
    return tunemq.run(spec | keys, *(flags or ("--cpus", 1)), expect=expect)


def imports(tunemq):
    return (tunemq.path / "imports").read_text().count("x")


@pytest.mark.parametrize("command", [("train.py",), ("-X", "utf8", "-m", "train")])
def test_imports_happen_once_and_each_trial_starts_from_them(tunemq, command):
    program = """
        import atexit, os, random, sys
        import heavy, numpy

        assert __name__ == "__main__" and not heavy.calls and sys.argv[0].endswith("train.py")
        assert sys.argv[1] == os.environ["PARAM_n"] == os.environ["TUNEMQ_TRIAL"]
        heavy.calls.append(1)
        never_closed = open("draws", "a")
        never_closed.write(f"{random.random()} {numpy.random.random()} ")
        atexit.register(print, f"loss={sys.argv[1]}")
    """
    trials = run(tunemq, program, 5, command=command, minimize="loss")

    assert column(trials, "score") == [0, 1, 2, 3, 4]
    assert imports(tunemq) == 1
    assert len(set((tunemq.path / "draws").read_text().split())) == 10


def test_the_imports_are_no_part_of_the_first_trials_seconds(tunemq):
    tunemq.write("heavy.py", "import time; time.sleep(1)")
    start = time.monotonic()
    (trial,) = run(tunemq, "pass", 1, minimize="seconds")

    assert 0 < trial["score"] < time.monotonic() - start - 1


def test_failures_read_as_in_a_fresh_process_and_only_a_hang_costs_the_imports(tunemq):
    program = """
        import ctypes, subprocess, sys, time

        n = int(sys.argv[1])
        if n == 0:
            print(epochs)
        if n == 1:
            ctypes.string_at(0)
        if n == 2:
            subprocess.Popen(["sleep", "600"], start_new_session=True)
            sys.exit(7)
        if n == 3:
            time.sleep(600)
    """
    *failed, last = run(tunemq, program, 5, watchdog={"idle": "2s"}, expect=1)

    errors = column(failed, "error")
    assert column(errors, "kind") == ["exception", "signal", "exit", "hung"]
    assert "print(epochs)" in errors[0]["traceback"]
    assert "time.sleep(600)" in errors[3]["traceback"]
    assert "sleep 600" not in errors[3]["traceback"]
    assert not any('fork_server.py", line' in error["traceback"] for error in errors)
    assert (last["state"], imports(tunemq)) == ("completed", 2)


def test_early_stopping_spares_the_warm_process(tunemq):
    program = """
        import sys, time

        print(f"step=1 loss={sys.argv[1]}")
        time.sleep(600 if int(sys.argv[1]) > 2 else 0)
    """
    stopping = {"method": "asha", "max_step": 9}
    trials = run(tunemq, program, 6, minimize="loss", early_stopping=stopping, concurrency=1)

    assert column(trials[3:], "state") == ["pruned"] * 3
    assert imports(tunemq) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools_work_within_a_trial(tunemq, method):
    program = f"""
        import multiprocessing

        def square(x):
            return x * x

        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print("loss =", sum(pool.map(square, range(4))))
    """
    assert column(run(tunemq, program, 2, minimize="loss"), "score") == [14, 14]


def test_a_failed_import_is_the_trials_error(tunemq):
    tunemq.write("heavy.py", "import absent")
    trials = run(tunemq, "", 2, expect=1)

    assert [trial["error"]["type"] for trial in trials] == ["ModuleNotFoundError"] * 2


OPENMP = """
    import ctypes

    def in_parallel():
        body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)

    in_parallel()
"""

PYTHON_POOL = """
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)

    def in_parallel():
        pool.submit(int).result()

    in_parallel()
"""


@pytest.mark.parametrize("heavy", [OPENMP, PYTHON_POOL], ids=["OpenMP", "Python"])
def test_threads_at_import_mean_fresh_processes_and_one_notice(tunemq, heavy):
    tunemq.write("heavy.py", heavy)
    trials = run(tunemq, "import heavy; heavy.in_parallel()", 4, "--cpus", 2)

    assert states(trials) == {"completed": 4}
    assert tunemq.processes[0].stderr.count("its imports start threads") == 1


def test_threads_that_stop_for_a_fork_do_not_prevent_it(tunemq):
    tunemq.write("heavy.py", HEAVY + "    numpy.ones((300, 300)) @ numpy.ones((300, 300))\n")
    trials = run(tunemq, "import heavy", 3, "--cpus", 2, resources={"cpus": 2})

    assert states(trials) == {"completed": 3}
    assert imports(tunemq) == 1


@pytest.mark.parametrize(
    ("process", "calls"),
    [("fork", [1, 1, None, 1, 1, None, 1]), ("reuse", [1, 2, None, 1, 2, None, 1])],
)
def test_only_reuse_keeps_state_and_not_past_a_failure_or_a_hang(tunemq, process, calls):
    program = f"""
        import time
        import tunemq

        calls = []

        def count(params):
            calls.append(params)
            assert params["n"] != 2
            time.sleep(600 if params["n"] == 5 else 0)
            return len(calls)

        keys = dict(search="grid", concurrency=1, watchdog=dict(idle="2s"), process="{process}")
        tunemq.Tuner(count, dict(n=list(range(7))), minimize="calls", **keys).fit()
    """
    package = {"TUNEMQ_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "client/python")}
    tunemq.spawn(PYTHON, tunemq.write("main.py", program), env=package).wait()

    trials = tunemq.results()
    assert column(trials, "score") == calls
    assert "time.sleep(600" in trials[5]["error"]["traceback"]


def test_a_reused_process_keeps_no_variable_of_an_earlier_trial(tunemq):
    program = """
        import os
        import tunemq

        def show(params):
            print(os.environ.get("PARAM_a"), os.environ.get("PARAM_b"))

        only = {"uniform": [7, 8], "when": {"n": [0, 2]}}
        sets = [{"n": 0, "a": 7, "b": 8}, {"n": 1}, {"n": 2, "a": 8, "b": 7}, {"n": 3}]
        keys = dict(initial=sets, trials=4, concurrency=1, process="reuse", env={"PARAM_b": "all"})
        results = tunemq.Tuner(show, dict(n=[0, 1, 2, 3], a=only, b=only), **keys).fit()
        print(*(trial.log for trial in results), sep="", end="")
    """
    package = {"TUNEMQ_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "client/python")}
    done = tunemq.spawn(PYTHON, tunemq.write("main.py", program), env=package).wait()

    assert done.stdout.splitlines() == ["7.0 8.0", "None all", "8.0 7.0", "None all"]


def test_a_fork_that_is_killed_before_it_has_a_trial_costs_none(tunemq):
    tunemq.write("heavy.py", HEAVY)
    tunemq.write("train.py", "import os; print(os.getppid())")
    spec = {"command": [PYTHON, "train.py"], "params": {"n": [0, 1]}, "preload": ["heavy"]}
    tunemq.run_on_agent(spec | {"search": "random", "trials": 1}, "--cpus", 1)
    tunemq("watch")
    server = int(tunemq("logs", 0).stdout)
    [waiting] = wait_until(lambda: children(server), "the next fork")
    kill(waiting)
    wait_until(lambda: set(children(server)) - {waiting}, "another fork")

    tunemq("submit", "spec.yaml", "--trials", 2, "--wait")
    assert [(t["state"], t["attempts"]) for t in tunemq.results()] == [("completed", 1)] * 2
