"""Functions, classes and commands, tuned on a real local broker."""

import functools
import sys
import time
from pathlib import Path

import numpy
import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")


def test_finds_the_best_and_leaves_nothing_running(here):
    results = tunemq.Tuner(lambda p: (p["x"] - 2) ** 2, {"x": [0, 2, 5]}, minimize="y").fit()

    assert not here.living()
    assert (results.state, results.best.params, results.best.score) == ("completed", {"x": 2}, 0)
    assert sorted(trial.score for trial in results) == [0, 4, 9]
    assert results.best.artifacts is None
    assert here.json("status")["best"] == results.best.record


@pytest.mark.parametrize("process", ["fork", "fresh", "reuse"])
def test_values_arrive_and_return_as_they_were_written(process):
    space = {
        "opt": {"lr": tunemq.uniform(1, 2, step=1), "deep": {"sizes": [(8,), (8, 4)]}},
        "flat.name": numpy.float64(3),
        "kind": [dict],
        "weights": tunemq.constant({0: 1.0, 1: float("inf")}),
        "long": {"int": (7, 7)},
        "none": [None],
    }
    results = tunemq.Tuner(lambda params: repr(params), space, process=process).fit()

    assert len(results) == 4
    assert [trial.value for trial in results] == [repr(trial.params) for trial in results]
    assert results[0].value == (
        "{'opt': {'lr': 1.0, 'deep': {'sizes': (8,)}}, 'flat.name': 3.0, 'kind': <class 'dict'>, "
        "'weights': {0: 1.0, 1: inf}, 'long': 7, 'none': None}"
    )


def test_labelled_objects_work_in_conditions_and_initial_sets():
    small, large = numpy.arange(3), numpy.arange(5)
    space = {
        "data": tunemq.choice({"small": small, "large": large}),
        "extra": tunemq.group({"add": [100, 200]}, when={"data": large}),
    }

    def total(params):
        return params["data"].sum() + params.get("extra", {}).get("add", 0)

    initial = [{"data": large, "extra": {"add": 200}}]
    results = tunemq.Tuner(total, space, maximize="sum", initial=initial).fit()

    assert sorted(trial.score for trial in results) == [3, 110, 210]
    assert results[0].labels == {"data": "large", "extra.add": 200}
    assert results.best.params["data"] is large


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        ({"x": tunemq.loguniform(0, 1)}, "params.x: loguniform needs bounds above 0"),
        ({"x": {"unifrom": [0, 1]}}, "uniform"),
        ({"x": [object(), object()]}, "label the values"),
        ({"x": [tunemq.uniform(0, 1), 2]}, "a range cannot stand within a choice"),
        ({"x": {0: 1, 1: 5}}, "tunemq.constant"),
    ],
)
def test_a_bad_space_is_refused(space, complaint):
    with pytest.raises(tunemq.InvalidError, match=complaint):
        tunemq.Tuner(len, space, minimize="y").fit()


def test_a_misspelt_keyword_gets_the_nearest_one():
    with pytest.raises(tunemq.InvalidError, match=r"trails.*trials"):
        tunemq.Tuner(len, {"x": [1]}, trails=3).fit()


def test_what_this_machine_cannot_run_is_refused():
    tuner = tunemq.Tuner(len, {"x": [1]}, resources={"gpus": 4}, machine={"gpus": ["a", "b"]})
    with pytest.raises(tunemq.InvalidError, match="this machine cannot run the trials"):
        tuner.fit()


def test_a_large_argument_is_stored_once(here):
    data = numpy.random.default_rng(1).random(400_000)
    function = functools.partial(lambda params, data: data[params["i"]], data=data)
    results = tunemq.Tuner(function, {"i": range(4)}, minimize="y", search="grid").fit()

    assert [trial.score for trial in results] == list(data[:4])
    stored = sum(file.stat().st_size for file in (here.path / ".tunemq/blobs").rglob("*"))
    assert data.nbytes < stored < 1.2 * data.nbytes


def test_a_returned_value_is_no_artifact():
    best = tunemq.Tuner(lambda _: {"loss": 1, "model": "m"}, {"x": [1]}, minimize="loss").fit().best

    assert best.value["model"] == "m"
    assert best.artifacts is None


def test_a_trial_keeps_its_history_files_checkpoint_log_and_value():
    def train(params):
        for step in (1, 2, 3):
            tunemq.report({"train/loss": 9}, step=step, loss=1 / step, checkpoint={"at": step})
        (tunemq.context().folder / "notes.txt").write_text("noted")
        print("goodbye")
        return {"size": numpy.float32(2), "model": [1, 2]}

    best = tunemq.Tuner(train, {"loss": [1]}, minimize="loss").fit().best

    assert [(report.step, report.metrics["loss"]) for report in best.history] == [
        (1, 1),
        (2, 1 / 2),
        (3, 1 / 3),
    ]
    assert best.metrics == {"loss": 1 / 3, "train/loss": 9, "size": 2}
    assert (best.artifacts / "notes.txt").read_text() == "noted"
    assert best.load_checkpoint() == {"at": 3}
    assert best.value["model"] == [1, 2]
    assert best.log == "goodbye\n"


def test_several_objectives_give_a_front_and_a_table():
    points = {"a": (1, 3), "b": (2, 2), "c": (3, 3)}
    space = {"state": list(points)}
    results = tunemq.Tuner(
        lambda params: points[params["state"]], space, minimize=["u", "v"], search="grid"
    ).fit()

    assert {trial.params["state"] for trial in results.front} == {"a", "b"}
    table = results.to_pandas()
    assert table[["trial", "state", "params.state", "u", "v"]].values.tolist() == [
        [0, "completed", "a", 1, 3],
        [1, "completed", "b", 2, 2],
        [2, "completed", "c", 3, 3],
    ]
    assert list(results.to_pandas(history=True)) == ["trial", "step", "state", "u", "v"]


@pytest.mark.parametrize("numbered", [True, False])
def test_report_ends_a_pruned_trial_cleanly_and_lets_a_full_one_return(numbered):
    def train(params):
        try:
            for step in range(1, 10):
                tunemq.report(step=step if numbered else None, loss=params["x"])
        except Exception:
            return "swallowed"
        finally:
            print("cleaned up")
        return "model"

    results = tunemq.Tuner(
        train,
        {"x": range(6)},
        minimize="loss",
        search="grid",
        concurrency=1,
        early_stopping={"method": "asha", "max_step": 9},
    ).fit()

    assert (results[0].state, results[0].step, results[0].value) == ("completed", 9, "model")
    assert (results[5].state, results[5].value, results[5].log) == ("pruned", None, "cleaned up\n")


class Counter:
    def setup(self, params):
        self.x, self.count = params["x"], 0

    def step(self):
        self.count += 1
        return {"loss": self.x + 1 / self.count, "count": self.count}

    def save(self, folder):
        (folder / "count").write_text(str(self.count))

    def load(self, folder):
        self.count = int((folder / "count").read_text())

    def result(self):
        return self.count


@pytest.mark.parametrize(
    ("options", "saved"), [({"checkpoint_every": 2}, "4"), ({"checkpoint_at_end": True}, "5")]
)
def test_a_class_is_stepped_and_saved(options, saved):
    best = tunemq.Tuner(Counter, {"x": [0]}, minimize="loss", steps=5, **options).fit().best

    assert (best.step, best.score, best.value) == (5, 1 / 5, 5)
    assert (best.checkpoint / "count").read_text() == saved


def test_a_class_is_paused_and_promoted_without_repeating_a_step():
    stopping = {"method": "hyperband", "max_step": 9}
    results = tunemq.Tuner(
        Counter, {"x": tunemq.uniform(0, 1)}, minimize="loss", trials=9, early_stopping=stopping
    ).fit()

    promoted = [trial for trial in results if trial.attempts > 1]
    assert promoted
    for trial in promoted:
        assert [report.metrics["count"] for report in trial.history] == [*range(1, trial.step + 1)]
    assert results.best.value == 9


def test_checkpoint_options_need_a_class_that_can_save():
    with pytest.raises(tunemq.InvalidError, match=r"needs a class.*tunemq.report\(.*checkpoint="):
        tunemq.Tuner(len, {"x": [1]}, checkpoint_every=1)
    with pytest.raises(tunemq.InvalidError, match="needs save and load"):
        tunemq.Tuner(type("Bare", (), {"step": len}), {"x": [1]}, checkpoint_at_end=True)


def test_a_script_reports_under_a_command_and_prints_by_itself(here, script):
    source = """
        import sys, tunemq
        tunemq.report(step=1, loss=tunemq.context().params.get("opt.lr", 0.5))
        assert not {"zmq", "msgpack", "cloudpickle"} & sys.modules.keys()
    """
    assert script(source).wait().stdout == "step=1 loss=0.5\n"

    command = [sys.executable, Path("main.py")]
    results = tunemq.Tuner(command, {"opt": {"lr": [3.0, 1.0]}}, minimize="loss").fit()
    assert (results.name, results.best.params) == ("main", {"opt": {"lr": 1.0}})
    assert (results.best.score, results.best.log) == (1, "")


def test_callbacks_hear_each_trial_in_order_and_can_stop_one():
    heard = []

    class Listener(tunemq.Callback):
        def on_start(self, experiment):
            self.experiment = experiment

        def on_trial_start(self, trial):
            heard.append(("start", trial.params["x"]))

        def on_report(self, trial, report):
            heard.append(("report", report.step, trial.metrics))
            if trial.params["x"] == 2:
                self.experiment.stop_trial(trial.number)

        def on_trial_end(self, trial):
            heard.append(("end", trial.state))

        def on_end(self, results):
            heard.append(len(results))

    def train(params):
        tunemq.report(y=params["x"])
        time.sleep(200 * (params["x"] == 2))

    tunemq.Tuner(train, {"x": [1, 2]}, concurrency=1, callbacks=[Listener()]).fit()

    assert heard == [
        *[("start", 1), ("report", 1, {"y": 1}), ("end", "completed")],
        *[("start", 2), ("report", 1, {"y": 2}), ("end", "cancelled")],
        2,
    ]


def test_a_stop_function_ends_an_unlimited_search():
    results = tunemq.Tuner(
        lambda params: params["x"],
        {"x": tunemq.uniform(0, 1)},
        minimize="y",
        trials="unlimited",
        stop=lambda trial: trial.score < 0.1,
    ).fit()

    assert results.state == "completed"
    assert results.best.score < 0.1


def test_a_searcher_of_ones_own_sees_earlier_results_on_resume():
    class Halver:
        x = 64

        def suggest(self):
            return {"x": self.x} if self.x else None

        def observe(self, trial):
            self.x = trial.params["x"] // 2

    def tune(trials):
        space = {"x": tunemq.integer(1, 64)}
        results = tunemq.Tuner(len, space, search=Halver(), trials=trials, concurrency=1).fit()
        return [trial.params["x"] for trial in results]

    assert tune(3) == [64, 32, 16]
    assert tune(50) == [64, 32, 16, 8, 4, 2, 1]


@pytest.mark.parametrize("process", ["fork", "fresh"])
def test_pools_can_run_the_functions_of_a_script_and_its_modules(here, script, process):
    here.write("code/shapes.py", "def side(x): return x + 1")
    source = """
        import multiprocessing, sys
        import joblib, shapes, tunemq

        def area(x):
            return shapes.side(x) ** 2

        def total(params):
            if params["pool"] == "joblib":
                return sum(joblib.Parallel(2)(joblib.delayed(area)(x) for x in range(3)))
            with multiprocessing.get_context(params["pool"]).Pool(1) as pool:
                return sum(pool.map(area, range(3)))

        space = {"pool": ["fork", "spawn", "joblib"]}
        results = tunemq.Tuner(total, space, process=sys.argv[1], isolate_cwd=True).fit()
        print([trial.value for trial in results])
    """
    assert script(source, process, name="code/main.py").wait().stdout == "[14, 14, 14]\n"


def test_a_returned_model_is_of_the_scripts_own_class_which_stays_as_it_was(script):
    source = """
        import tunemq

        SCALE = 1

        class Model:
            def predict(self):
                return SCALE

        model = tunemq.Tuner(lambda params: Model(), {"x": [1]}).fit()[0].value
        SCALE = 2
        print(type(model) is Model, Model().predict())
    """
    assert script(source).wait().stdout == "True 2\n"


def test_preload_imports_for_a_function():
    def probe(params):
        return "wave" in sys.modules

    assert tunemq.Tuner(probe, {"x": [1]}, preload=["wave"]).fit()[0].value is True
    with pytest.raises(tunemq.InvalidError, match="preload: has no effect"):
        tunemq.Tuner(probe, {"x": [1]}, preload=["wave"], process="fresh").fit()


def test_an_equal_copy_stands_for_a_labelled_object():
    space = {"sizes": tunemq.choice({"small": (8, 4), "large": (64, 32)})}
    initial = [{"sizes": tuple(range(64, 0, -32))}]
    results = tunemq.Tuner(repr, space, initial=initial).fit()

    assert [trial.labels["sizes"] for trial in results] == ["large", "small"]


@pytest.mark.parametrize(
    ("values", "listed", "active"),
    [
        ([1, 2, 3], range(2, 4), [2, 3]),
        (["a", "b", "c"], ("a", "c"), ["a", "c"]),
        (["a", "b", "c"], {"c", "a"}, ["a", "c"]),
        ([1, 2, (1, 2)], (1, 2), [(1, 2)]),
    ],
)
def test_a_condition_lists_its_values_in_any_collection(values, listed, active):
    space = {"parent": values, "child": tunemq.constant(1, when={"parent": listed})}
    results = tunemq.Tuner(repr, space).fit()

    assert [trial.params["parent"] for trial in results if "child" in trial.params] == active


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"grid_search": [1, 2]}, "give the list itself"),
        ([sum, numpy.sum], "both be recorded as 'sum'; label the values"),
    ],
)
def test_a_space_that_would_be_misread_is_refused_with_advice(values, advice):
    with pytest.raises(tunemq.InvalidError, match=advice):
        tunemq.Tuner(repr, {"x": values})


def test_every_rule_in_a_list_of_stops_holds():
    rules = [{"target": 1}, {"time": "1h"}]
    tuner = tunemq.Tuner(lambda p: 0, {"x": range(9)}, minimize="y", stop=rules, concurrency=1)

    assert "target" in tuner.fit().reason
    with pytest.raises(tunemq.InvalidError, match=r"stop\.time is given twice"):
        tunemq.Tuner(repr, stop=[{"time": 1}, {"time": 2}])


def test_one_callback_needs_no_list():
    ended = []

    class Note(tunemq.Callback):
        def on_trial_end(self, trial):
            ended.append(trial.number)

    tunemq.Tuner(repr, {"x": [1]}, callbacks=Note()).fit()
    assert ended == [0]
