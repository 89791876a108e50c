"""What the user sees when something is wrong."""

import functools
import re
import sys
import threading
import traceback

import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")


def frames_in(text):
    frames = re.findall(r'File ".*/(.*)", line (\d+), in (.*)', text)
    # Only from Python 3.11 on can an exception leave `fit` without its frame.
    return [frame for frame in frames if sys.version_info >= (3, 11) or frame[2] != "fit"]


class Holder:
    def __init__(self):
        self.fine, self.guard = 1, threading.Lock()

    def run(self, params):
        return self.fine


def closing_over(resource):
    return lambda params: [resource for _ in params]


@pytest.mark.parametrize(
    ("function", "blame"),
    [
        (
            closing_over(threading.Lock()),
            "uses the variable 'resource', and that is a _thread.lock",
        ),
        (closing_over({"a": 1, "b": Holder()}), "the key 'b', which has the attribute 'guard'"),
        (functools.partial(max, rows=(row for row in "ab")), "binds the argument 'rows'"),
        (Holder().run, "belongs to 'self', which has the attribute 'guard'"),
    ],
)
def test_an_unpicklable_function_is_refused_before_anything_starts(here, function, blame):
    with pytest.raises(tunemq.InvalidError, match=blame):
        tunemq.Tuner(function, {"x": [1]}).fit()
    assert not (here.path / ".tunemq").exists()


def test_an_object_too_deep_to_pickle_is_named():
    chain = None
    for _ in range(100_000):
        chain = [chain]

    with pytest.raises(tunemq.InvalidError, match=r"variable 'resource', and that .* too deeply"):
        tunemq.Tuner(closing_over(chain), {"x": [1]}).fit()
    with pytest.raises(tunemq.InvalidError, match=r"params\.x: it is nested too deeply"):
        tunemq.Tuner(repr, {"x": tunemq.constant(chain)})


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"param_space": {"x": tunemq.uniform(0, 1)}}, "^param_space: unknown key.*'params'"),
        ({"scheduler": object()}, "^scheduler: unknown key"),
        ({"resources": {"cpus": tunemq.integer(1, 2)}}, "^resources: a Domain cannot be sent"),
        ({"encoding": "latin-1"}, "points="),
        ({"show_output": True, "broker": "ipc://absent"}, "trials that run here"),
    ],
)
def test_a_keyword_that_cannot_work_is_named(keywords, complaint):
    with pytest.raises(tunemq.InvalidError, match=complaint):
        tunemq.Tuner(repr, **keywords)


def test_a_token_in_env_is_never_printed(script):
    failed = script("""
        import os, tunemq
        def train(params):
            return len(os.environ["TOKEN"]) / params["x"]
        env = {"TOKEN": "hunter" + "2"}
        print(tunemq.Tuner(train, {"x": [0, 1]}, minimize="y", env=env).fit().best.score)
        try:
            tunemq.Tuner(train, env={"TOKEN": env["TOKEN"].encode()})
        except tunemq.InvalidError as error:
            print(error)
        tunemq.Tuner(train, {"x": [0]}, minimize="y", env=env, fresh=True).fit()
    """).wait(1)

    assert failed.stdout.startswith("7.0\nenv: ")
    assert "Run it again: " in failed.stderr
    assert "hunter2" not in failed.stdout + failed.stderr


def test_a_global_is_blamed_through_the_functions_that_lead_to_it(script):
    failed = script("""
        import sqlite3, tunemq
        database = sqlite3.connect(":memory:")
        def look_up(depth): return train(depth) or database
        def train(params): return look_up(params)
        tunemq.Tuner(train, {"x": [1]}).fit()
    """).wait(1)

    assert "uses the variable 'look_up', which uses the variable 'database', and" in failed.stderr
    assert frames_in(failed.stderr) == [("main.py", "5", "<module>")]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_bug_in_every_trial_and_worker_is_raised_once_with_the_users_frames(script, workers):
    failed = script(f"""
        import tunemq

        def loop():
            for epoch in range(epochs):
                pass

        def train(params):
            loop()

        tuner = tunemq.Tuner(train, {{"x": tunemq.uniform(0, 1)}}, minimize="y", workers={workers},
                             machine={{"cpus": 2}})
        tuner.fit()
    """).wait(1)

    shown = failed.stderr[failed.stderr.index("Traceback") :]
    assert frames_in(shown) == [
        ("main.py", "12", "<module>"),
        ("main.py", "8", "train"),
        ("main.py", "4", "loop"),
    ]
    assert "\n    for epoch in range(epochs):\nNameError: name 'epochs' is not defined" in shown
    assert re.search(r"\n1\d trials failed this way", shown) or sys.version_info < (3, 11)
    assert failed.stderr.count("NameError") == 1
    assert len(shown.splitlines()) <= 30


class Unusual(Exception):
    def __init__(self, size, limit):
        super().__init__(f"{size} is above {limit}")
        self.size = size


class Unbuildable(Exception):
    def __init__(self):
        self.guard = threading.Lock()

    def __str__(self):
        return f"locked: {self.guard.locked()}"


def failure_of(function, **options):
    try:
        tunemq.Tuner(function, {"x": [1]}, minimize="y", **options).fit()
    except Exception as error:
        assert_short(error)
        return error
    pytest.fail("the experiment did not fail")


def assert_short(error):
    assert "".join(traceback.format_exception(error)).count("\n") <= 30


def test_an_exception_with_an_unusual_constructor_keeps_its_type_and_attributes():
    def train(params):
        raise Unusual(9, 5)

    error = failure_of(train)
    assert (type(error), str(error), error.size) == (Unusual, "9 is above 5", 9)


def test_an_exception_that_cannot_be_rebuilt_keeps_its_text():
    def train(params):
        raise Unbuildable

    error = failure_of(train)
    assert type(error) is tunemq.TrialFailed
    assert str(error).startswith("Unbuildable: locked: False\n")
    assert (error.error.kind, error.error.type) == ("exception", "Unbuildable")


def test_a_deep_chained_error_with_a_long_message_stays_short():
    def descend(depth):
        return descend(depth - 1) if depth else {}["missing"]

    def train(params):
        try:
            descend(50)
        except KeyError as cause:
            raise ValueError("\n".join(f"row {row} is bad" for row in range(200))) from cause

    error = failure_of(train)
    assert type(error) is ValueError
    assert str(error).startswith("row 0 is bad\n")
    assert "KeyError: 'missing'" in "".join(traceback.format_exception(error))


def test_a_scripts_exception_is_raised_as_itself(here):
    here.write("train.py", "{}['rate']")
    error = failure_of([sys.executable, "train.py"])
    assert (type(error), str(error)) == (KeyError, "'rate'")


def test_a_segfault_names_the_signal_and_the_line():
    def crash(params):
        import ctypes

        ctypes.string_at(0)

    error = failure_of(crash)
    assert error.error.kind == "signal"
    assert "SIGSEGV" in str(error)
    assert f"test_errors.py:{crash.__code__.co_firstlineno + 3} in crash" in str(error)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda params: None, "never reported 'y'"),
        (lambda params: float("nan"), "diverged"),
        (lambda params: (1, threading.Lock()), "what the trial returned cannot be pickled"),
        (lambda params: tunemq.report(y="low"), "the metric 'y' must be a number, not str"),
        (lambda params: sys.exit("no data"), "SystemExit: no data"),
    ],
)
def test_a_bad_result_is_explained(function, text):
    assert text in str(failure_of(function))


def test_failures_can_be_read_in_place_of_being_raised():
    results = tunemq.Tuner(lambda p: 1 // p["x"], {"x": [1, 0]}).fit(raise_on_failure=False)

    assert (results.state, results[0].value) == ("failed", 1)
    assert results[1].error.type == "ZeroDivisionError"
    assert [(group.count, group.trials) for group in results.errors] == [(1, [1])]
    with pytest.raises(tunemq.NotFoundError, match="no best trial"):
        _ = results.best


def test_a_hang_while_closing_a_pool_is_ended_with_its_stack(here, script):
    done = script("""
        import multiprocessing, time, tunemq

        def train(params):
            pool = multiprocessing.Pool(1)
            pool.apply_async(time.sleep, [params["sleep"]])
            pool.close()
            pool.join()
            return 1

        watchdog = {"idle": "3s", "grace": "1s"}
        results = tunemq.Tuner(train, {"sleep": [1000, 0]}, minimize="y", search="grid",
                               watchdog=watchdog).fit()
        print(results.state, results[0].error.kind, results[1].state)
    """).wait()

    assert done.stdout == "completed hung completed\n"
    assert re.search(
        r'Main thread.*\n +File "main.py", line 7 in train\n +pool.join\(\)', done.stderr
    )
    assert "_worker_handler" not in done.stderr
    here.assert_nothing_left()


def test_a_module_that_tunes_as_it_is_imported_is_told_so(here, script):
    here.write("job.py", "import tunemq\ndef run(p): pass\ntunemq.Tuner(run, {'x': [1]}).fit()")
    assert 'under if __name__ == "__main__"' in script("import job").wait(1).stderr


def test_a_missing_redis_or_library_says_what_to_install(here, monkeypatch):
    tuner = tunemq.Tuner(len, {"x": [1]})
    monkeypatch.setenv("PATH", str(here.folder("empty")))
    monkeypatch.setattr(sys, "executable", str(here.folder("empty") / "python"))
    with pytest.raises(tunemq.SetupError, match=r"install.*redis-server"):
        tuner.fit()

    # The real program, with one letter changed in the name of a library that it needs.
    program = here.write("tunemq", "", executable=True)
    with open(here.env["TUNEMQ_BINARY"], "rb") as real:
        program.write_bytes(real.read().replace(b"libzmq.so.5\0", b"libzmq.so.9\0"))
    monkeypatch.setenv("TUNEMQ_BINARY", str(program))
    with pytest.raises(tunemq.SetupError, match="apt-get install libzmq9"):
        tuner.fit()
