"""Scores, the models that earned them, and the hints that doubt them."""

import itertools
import sys
import time

import pytest
import tunemq
from tunemq._worker import may_return_value

pytestmark = pytest.mark.usefixtures("here")

ASHA = {"method": "asha", "max_step": 3}


def test_nested_metrics_are_named_as_in_printed_json():
    def train(params):
        tunemq.report({"eval": {"reward": 0.5, "by": {"task": 1}}})
        return {"test": {"reward": 0.25}, "counts": dict.fromkeys(map(str, range(500)), 1), "n": 2}

    best = tunemq.Tuner(train, {"x": [1]}, maximize=["eval/reward", "test/reward"]).fit().best

    assert best.metrics == {"eval/reward": 0.5, "eval/by/task": 1, "test/reward": 0.25, "n": 2}
    assert len(best.value["counts"]) == 500
    with tunemq.Study({"x": [1]}, maximize="eval/reward") as study:
        study.tell(study.ask(), {"eval": {"reward": 0.5}})
    assert study.best.score == 0.5
    with pytest.raises(TypeError, match="'eval/note' must be a number"):
        tunemq.report({"eval": {"note": "text"}})


def test_the_checkpoint_is_the_one_that_scored_and_others_come_by_step():
    def train(params):
        for step, loss in enumerate([0.5, 0.1, 0.4, 0.9], 1):
            tunemq.report(step=step, loss=loss, checkpoint={"loss": loss})

    best = tunemq.Tuner(train, {"x": [1]}, minimize="loss", score="best").fit().best

    assert (best.score, best.step, best.load_checkpoint()) == (0.1, 2, {"loss": 0.1})
    assert (best.checkpoint_steps, best.load_checkpoint(step=4)) == ([2, 4], {"loss": 0.9})
    with pytest.raises(tunemq.NotFoundError, match="kept steps: 2, 4"):
        best.checkpoint_at(3)


def test_a_function_that_reports_past_max_step_keeps_its_model():
    def train(params):
        for step in range(1, 10):
            tunemq.report(step=step, loss=1 / step)
        return 1 / step, "model"

    results = tunemq.Tuner(train, {"x": [1]}, minimize="loss", early_stopping=ASHA).fit()

    best = results.best
    assert (best.state, best.step, best.score, best.value[1]) == ("completed", 3, 1 / 3, "model")
    assert any("a later step than its score" in hint for hint in results.hints)


def test_max_step_still_ends_an_endless_function():
    def without_value(params):
        for step in itertools.count(1):
            print(step)
            tunemq.report(step=step, loss=1)

    def with_value(params):
        for step in itertools.count(1):
            tunemq.report(step=step, loss=1)
            time.sleep(0.1)
        return "model"

    quick, slow = (
        tunemq.Tuner(train, {"x": [1]}, minimize="loss", early_stopping=ASHA).fit()
        for train in (without_value, with_value)
    )

    assert (quick.best.step, quick.best.log, quick.hints) == (3, "1\n2\n3\n4\n", [])
    assert (slow.best.step, slow.best.value) == (3, None)
    assert any("stopped before it could return" in hint for hint in slow.hints)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda params: None, False),
        (lambda params: "model", True),
        (lambda params: params if params else None, True),
        (lambda params: params or None, True),
        (dict, True),
    ],
)
def test_a_function_is_known_to_return_nothing_only_if_it_never_does(function, expected):
    assert may_return_value(function) is expected


@pytest.mark.parametrize("progress", [True, False])
def test_a_hint_is_printed_once_and_kept_in_the_results(capsys, progress):
    space = {"x": tunemq.uniform(0, 1)}
    results = tunemq.Tuner(lambda _: 0.25, space, minimize="y", trials=12, progress=progress).fit()

    printed = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Hint: ")]
    assert len(printed) == len(results.hints) == 1
    assert tunemq.Results.load().hints == results.hints


def test_a_sound_experiment_has_no_hints():
    space = {"x": tunemq.uniform(0, 1)}
    assert tunemq.Tuner(lambda p: p["x"], space, minimize="y", trials=12).fit().hints == []


def test_trials_see_the_arguments_that_a_module_parses_on_import(here, script):
    here.write("settings.py", "import sys; scale = int(sys.argv[1]) if sys.argv[1:] else 1")
    source = """
        import settings, tunemq
        for process in ("fork", "fresh"):
            tuner = tunemq.Tuner(lambda params: settings.scale, {"x": [1]}, minimize="y",
                                 name=process, process=process)
            print(tuner.fit().best.score)
    """
    assert script(source, "5").wait().stdout == "5.0\n5.0\n"


def test_keywords_for_scripts_that_are_driven_by_files(here):
    here.write("base.json", '{"opt": {"lr": 9}, "offset": 10}')
    source = """
        import json, sys
        config = json.load(open(sys.argv[1]))
        json.dump({"loss": config["opt"]["lr"] + config["offset"]}, open("metrics.json", "w"))
    """
    keywords = {"config": here.path / "base.json", "metrics_file": "metrics.json"}
    keywords |= {"keep_dir": True, "capture": "none", "isolate_cwd": True}
    command = [sys.executable, here.write("train.py", source), "{config}"]
    space = {"opt": {"lr": [1, 2, 3]}}
    tunemq.Tuner(command, space, minimize="loss", trials=1, **keywords).fit()

    results = tunemq.Tuner.restore("train", trials=3).fit()
    assert sorted(trial.score for trial in results) == [11, 12, 13]


def test_points_come_from_a_file_in_a_named_encoding(here):
    (here.path / "jobs.csv").write_bytes("city,n\nŁódź,1\nPlzeň,2\n".encode("iso-8859-2"))

    def count(params):
        return params["city"] * params["n"]

    results = tunemq.Tuner(count, points="jobs.csv", encoding="iso-8859-2").fit()
    assert (results.name, [trial.value for trial in results]) == ("count", ["Łódź", "PlzeňPlzeň"])
