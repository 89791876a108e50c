"""Asking for parameters at run time, pruning oneself, and attributes."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import tunemq
from processes import wait_until
from tunemq._transport import holders

pytestmark = pytest.mark.usefixtures("here")


def network(params):
    layers = tunemq.suggest("layers", tunemq.integer(1, 3))
    units = [tunemq.suggest(f"units_{n}", [8, 16]) for n in range(layers)]
    low = tunemq.suggest("low", tunemq.uniform(0, 1))
    high = tunemq.suggest("high", tunemq.uniform(low, 2))
    act = tunemq.suggest("act", tunemq.choice({"abs": abs, "round": round}))
    assert tunemq.suggest("layers", tunemq.integer(1, 3)) == layers
    return high - low, {"layers": layers, "units": units, "act": act.__name__}


@pytest.mark.parametrize("process", ["fork", "fresh", "reuse"])
def test_a_record_holds_just_what_its_trial_asked_for(process):
    results = tunemq.Tuner(network, minimize="y", trials=4, seed=1, process=process).fit()

    assert [trial.state for trial in results] == ["completed"] * 4
    for trial in results:
        used, params = trial.value[1], dict(trial.params)
        assert trial.score == params.pop("high") - params.pop("low") >= 0
        units = {f"units_{n}": count for n, count in enumerate(used["units"])}
        assert params == {"layers": used["layers"], "act": used["act"], **units}
    assert results.asked["layers"] == {"int": [1, 3]}


def test_a_declared_parameter_is_answered_with_its_object():
    space = {"sizes": tunemq.choice({"small": (1, 2)})}
    [trial] = tunemq.Tuner(lambda _: tunemq.suggest("sizes", ["other"]), space).fit()

    assert trial.value == (1, 2)


def test_a_bad_or_second_domain_fails_only_that_trial():
    def train(params):
        tunemq.suggest("x", tunemq.uniform(0, 1))
        tunemq.suggest("x", tunemq.uniform(0, 2 if params["fault"] == "second" else 1))
        tunemq.suggest("lr", tunemq.loguniform(0 if params["fault"] == "bad" else 0.1, 1))
        tunemq.suggest("pair", (0, 1) if params["fault"] == "tuple" else [0, 1])
        return 0

    faults = ["none", "second", "bad", "tuple"]
    initial = [{"fault": fault} for fault in faults]
    results = tunemq.Tuner(train, {"fault": faults}, minimize="y", trials=4, initial=initial).fit()

    assert results[0].state == "completed"
    assert "x" in results[1].error.message
    assert "loguniform needs bounds above 0" in results[2].error.message
    assert "the domain of 'pair' must be a list" in results[3].error.message


def test_a_forked_child_gets_known_answers_and_cannot_ask_anew():
    def child(name):
        return tunemq.suggest(name, tunemq.uniform(0, 1))

    def train(params):
        known = child("known")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(tunemq.suggest, ("known", tunemq.uniform(0, 1))) == known
            pool.apply(tunemq.suggest, ("new", [1, 2]))

    with pytest.raises(
        tunemq.InvalidError, match="only the trial's main process can ask for 'new'"
    ):
        tunemq.Tuner(train, trials=1).fit()


def picky(params):
    tunemq.set_attrs({"shape": (2, 3)}, weights=numpy.arange(2), file=Path("a"))
    tunemq.report(y=params["x"])
    if params["x"] < 2:
        raise tunemq.Pruned("too small")


@pytest.mark.parametrize("process", ["fork", "reuse"])
def test_a_pruned_trial_keeps_its_attributes_and_is_not_the_best(process):
    results = tunemq.Tuner(picky, {"x": [1, 2]}, minimize="y", search="grid", process=process).fit()

    assert (results[0].state, results[0].reason, results[0].score) == ("pruned", "too small", 1)
    assert results[0].attrs == {"shape": [2, 3], "weights": [0, 1], "file": "a"}
    assert (results.best.number, results[0].log) == (1, "")
    assert results.to_pandas()["attrs.shape"].tolist() == [[2, 3], [2, 3]]


SCRIPT = """
    import tunemq
    x = tunemq.suggest("x", [1, 2])
    tunemq.set_attrs(note="seen")
    tunemq.report(y=x)
    if x == 1:
        raise tunemq.Pruned("one")
"""


def test_a_script_asks_and_prunes_itself(here):
    command = [sys.executable, here.write("main.py", SCRIPT)]
    initial = [{"x": 1}, {"x": 2}]
    results = tunemq.Tuner(command, minimize="y", trials=2, initial=initial).fit()

    assert [(t.state, t.params, t.attrs, t.log) for t in results] == [
        ("pruned", {"x": 1}, {"note": "seen"}, ""),
        ("completed", {"x": 2}, {"note": "seen"}, ""),
    ]


def test_a_script_runs_by_itself(script):
    process = script("""
        import tunemq
        rate = tunemq.suggest("rate", "uniform(2,3)")
        assert 2 <= rate == tunemq.suggest("rate", "uniform(2,3)") <= 3
        tunemq.set_attrs(size=tunemq.suggest("size", [(1, 2)]))
    """)
    assert process.wait().stdout == 'attrs: {"size": [1, 2]}\n'


@pytest.mark.parametrize("as_script", [False, True])
def test_raising_trial_stopped_completes_the_trial_with_a_hint(here, as_script):
    source = "import tunemq; tunemq.report(y=1); raise tunemq.TrialStopped()"
    trainable = [sys.executable, "-c", source] if as_script else lambda _: exec(source)
    results = tunemq.Tuner(trainable, {"x": [1]}, minimize="y").fit()

    assert results.best.state == "completed"
    assert "raise tunemq.Pruned" in "".join(results.hints)


def test_text_as_a_metric_and_an_object_as_an_attribute_are_refused():
    with pytest.raises(TypeError, match=r"'note' must be a number.*set_attrs"):
        tunemq.report(note="text")
    with pytest.raises(TypeError, match=r"attribute 'model' must be.*holds a object"):
        tunemq.set_attrs(model=[object()])


def test_try_one_answers_with_given_or_drawn_values(capsys):
    tuner = tunemq.Tuner(network, minimize="y")

    _, used = tuner.try_one({"layers": 2, "units_1": 99, "act": "round"})
    assert (used["layers"], used["units"][1], used["act"]) == (2, 99, "round")
    assert used["units"][0] in (8, 16)
    with pytest.raises(tunemq.InvalidError, match=r"no parameter 'depth'; there are: layers"):
        tuner.try_one({"depth": 2})

    assert tunemq.Tuner(picky, {"x": [1]}, minimize="y").try_one() is None
    assert "pruned itself: too small" in capsys.readouterr().err


def test_a_study_is_asked_for_parameters_and_told_attributes():
    with tunemq.Study(minimize="y", seed=1) as study:
        first, second, third = study.ask(), study.ask(), study.ask()
        x = study.suggest(first, "x", tunemq.uniform(0, 1))
        both = study.suggest(first, {"x": tunemq.uniform(0, 1), "act": [abs]})
        assert first.params == both == {"x": x, "act": abs}
        study.set_attrs(first, stage="early", fold=1)
        study.tell(first, 2, attrs={"stage": "late"})

        study.tell(second, 1, error=tunemq.Pruned("hopeless"), attrs={"seen": [1]})

        study.suggest(third, "x", tunemq.uniform(0, 1))
        with pytest.raises(tunemq.InvalidError, match="x"):
            study.suggest(third, "x", tunemq.uniform(0, 2))

    assert [(t.state, t.attrs) for t in study.trials] == [
        ("completed", {"stage": "late", "fold": 1}),
        ("pruned", {"seen": [1]}),
        ("failed", {}),
    ]
    assert (study.best.params, study.trials[1].reason) == ({"x": x, "act": abs}, "hopeless")


def test_the_trial_of_a_dead_process_is_given_out_again_but_not_that_of_a_live_one(script):
    options = {"params": {"x": {"uniform": [0, 1]}}, "minimize": "y", "name": "shared"}
    with tunemq.Study(**options) as study:
        other = script(f"""
            import time, tunemq
            study = tunemq.Study(**{options})
            print(study.ask().number, flush=True)
            time.sleep(200)
        """)
        wait_until(lambda: other.stdout == "0\n")
        assert study.ask().number == 1
        other.kill()
        assert [study.ask().number for _ in range(2)] == [0, 2]


def test_only_a_process_that_has_certainly_ended_counts_as_dead():
    pid, start, place = holders.own_name().split(" ", 2)
    assert holders.may_be_alive(holders.own_name())
    assert not holders.may_be_alive(f"{pid} {int(start) - 1} {place}")

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        name = holders._name_of(child.pid)
        assert holders.may_be_alive(name)
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not holders.may_be_alive(name)
    assert not holders.may_be_alive(name)
    assert holders.may_be_alive(name.replace("pid:[", "pid:[1"))
    assert holders.may_be_alive("a holder of another client")
