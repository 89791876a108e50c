"""`try_one`, `show_output`, and the command that runs a trial again."""

import os
import subprocess
import sys

import pytest
import tunemq
from processes import wait_until

pytestmark = pytest.mark.usefixtures("here")

SPACE = {
    "data": tunemq.choice({"small": (1, 2), "large": (1, 2, 3)}),
    "opt": {
        "name": ["adam", "sgd"],
        "momentum": tunemq.uniform(0.5, 1, when={"name": "sgd"}),
    },
    "epochs": 27,
}


def test_try_one_calls_the_function_here_and_stores_nothing(here, capsys):
    calls = []

    def train(params):
        calls.append((os.getpid(), os.environ["MODE"], params))
        (tunemq.context().folder / "notes").write_text("")
        tunemq.report(step=1, loss=0.5, checkpoint="unused")
        return "model"

    before = dict(os.environ)
    assert tunemq.Tuner(train, SPACE, minimize="loss", env={"MODE": 3}).try_one() == "model"

    [(pid, mode, params)] = calls
    assert (pid, mode, params["epochs"]) == (os.getpid(), "3", 27)
    assert params["data"] in [(1, 2), (1, 2, 3)]
    assert capsys.readouterr() == ("step=1 loss=0.5\n", "")
    assert (dict(os.environ), list(here.path.iterdir())) == (before, [])


def test_try_one_completes_the_given_parameters():
    tuner = tunemq.Tuner(lambda params: params, SPACE)

    params = tuner.try_one({"opt": {"name": "sgd"}, "data": "large", "epochs": 1})
    assert (params["data"], params["epochs"]) == ((1, 2, 3), 1)
    assert 0.5 <= params["opt"]["momentum"] <= 1

    toy = object()
    expected = {"data": toy, "opt": {"name": "adam"}, "epochs": 27}
    assert tuner.try_one({"opt.name": "adam", "data": toy}) == expected
    with pytest.raises(tunemq.InvalidError, match=r"no parameter 'epoch'.*epochs"):
        tuner.try_one({"epoch": 1})


def test_try_one_lets_an_exception_pass_and_says_when_the_score_is_missing(capsys):
    with pytest.raises(ZeroDivisionError):
        tunemq.Tuner(lambda params: 1 / params["x"], {"x": [0]}).try_one()
    assert tunemq.context().params == {}

    tunemq.Tuner(lambda params: {"acc": 1}, {"x": [0]}, minimize="loss").try_one()
    assert "neither reported nor returned 'loss'" in capsys.readouterr().err
    with pytest.raises(tunemq.InvalidError, match=r"^trails: unknown key"):
        tunemq.Tuner(repr, {"x": [0]}, trails=3).try_one()


def test_try_one_ends_an_endless_function_or_class_at_max_step(capsys):
    def train(params):
        while True:
            tunemq.report(loss=1)

    class Model:
        def step(self):
            return {"loss": 2}

    stopping = {"method": "asha", "max_step": 3}
    for trainable in (train, Model):
        tunemq.Tuner(trainable, {"x": [0]}, minimize="loss", early_stopping=stopping).try_one()

    steps = [f"step={step} loss=2.0" for step in (1, 2, 3)]
    assert capsys.readouterr().out.splitlines() == ["loss=1.0"] * 3 + steps


def test_a_breakpoint_works_in_try_one(here):
    source = """
        import tunemq
        def train(params):
            breakpoint()
            return 0
        tunemq.Tuner(train, {"x": [41]}, minimize="y").try_one()
    """
    words = [sys.executable, here.write("main.py", source)]
    typed = "p params['x'] + 1\ncontinue\n"
    done = subprocess.run(words, input=typed, capture_output=True, text=True, check=True)

    assert "(Pdb) 42\n" in done.stdout


def test_try_one_runs_a_command_in_the_foreground(here, capfd):
    tuner = tunemq.Tuner(["sh", "-c", "echo y={x}; exit {x}"], {"x": [3, 0]}, minimize="y")

    tuner.try_one({"x": 0})
    assert "y=0" in capfd.readouterr().out
    with pytest.raises(tunemq.TrialFailed):
        tuner.try_one({"x": 3})
    assert not (here.path / ".tunemq").exists()


def test_a_function_trial_can_be_run_again(capsys):
    def train(params):
        facts = f"{params['x']!r} {tunemq.context().number} {tunemq.context().seed}"
        print(facts)
        return params["x"], facts

    tuner = tunemq.Tuner(train, {"x": tunemq.uniform(0, 1)}, minimize="y", trials=3)
    best = tuner.fit().best
    assert f"Run it again: {best.rerun_command}\n" in capsys.readouterr().err
    assert tuner.try_one(best) == best.value

    again = subprocess.run(best.rerun_command, shell=True, cwd="/", capture_output=True, text=True)
    assert again.returncode == 0, again.stderr
    assert best.value[1] in again.stdout


def test_a_studys_trial_has_no_command():
    with tunemq.Study({"x": [1]}, minimize="y") as study:
        assert study.ask().rerun_command is None


def test_show_output_prints_lines_while_the_trial_runs(here, script):
    process = script("""
        import os, time, tunemq
        def train(params):
            print("waiting")
            while not os.path.exists("seen"):
                time.sleep(0.01)
            print(*(f"line {n}" for n in range(20_000)), sep="\\n")
        tunemq.Tuner(train, {"x": [1]}, show_output=True).fit()
    """)
    wait_until(lambda: "waiting" in process.stdout, "the first line")
    here.write("seen", "")

    first, *rest = process.wait().stdout.splitlines()
    prefix = first.removesuffix("waiting")
    assert "0" in prefix
    assert rest == [f"{prefix}line {n}" for n in range(20_000)]
