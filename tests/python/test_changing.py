"""Amending an experiment, adding to it, and hearing of changed code and data."""

import json
import sys

import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")


def parabola(params):
    return (params["x"] - 5) ** 2 + params.get("shift", 0)


def tune(space, **keywords):
    return tunemq.Tuner(parabola, space, minimize="y", search="grid", **keywords).fit()


def test_an_amended_grid_runs_only_its_new_points():
    tune({"x": [1, 2]})
    wider = {"x": [1, 2, 5], "shift": tunemq.choice([0, 1], was=0)}
    with pytest.raises(tunemq.ConflictError, match="amend=True"):
        tune(wider)
    results = tune(wider, amend=True)

    assert [trial.revision for trial in results] == [1, 1, 2, 2, 2, 2]
    assert results.best.params == {"x": 5, "shift": 0}
    experiment = tunemq.Client().experiment("parabola")
    assert [trial.number for trial in experiment.trials(revision=1)] == [0, 1]
    assert len(tunemq.Tuner.restore("parabola").fit()) == 6


def test_was_takes_none_and_labelled_objects():
    from tunemq._space import Space

    first = object()
    space = Space(
        {
            "depth": tunemq.choice([None, 3], was=None),
            "model": tunemq.choice({"a": first, "b": object()}, was=first),
            "rate": {"uniform": [0, 1], "was": 0.5},
        }
    )
    assert [form["was"] for form in space.spec.values()] == [None, "a", 0.5]


def test_sets_and_results_are_added_outside_the_space_and_after_the_end(here):
    tune({"x": [1, 2]})
    experiment = tunemq.Client().experiment()
    assert experiment.add({"x": 4}, result=0.5) == [2]
    assert experiment.add({"x": 5}) == [3]
    assert experiment.add_points(here.write("more.csv", "x,y\n7,0.25\n")) == [4]
    with pytest.raises(tunemq.InvalidError, match="exactly one parameter set"):
        experiment.add({"x": 1}, {"x": 2}, result=1)

    assert [trial.score for trial in tune({"x": [1, 2]})] == [16, 9, 0.5, 0, 0.25]


def test_a_set_within_the_space_counts_toward_trials():
    with tunemq.Study({"x": tunemq.uniform(0, 1)}, minimize="y", trials=2) as study:
        study.add({"x": 0.5})
        study.add({"x": 0.25}, result={"y": 1, "other": 2})
        asked = list(study)

    assert (len(asked), asked[0].params) == (2, {"x": 0.5})
    assert (study.best.params, study.best.metrics) == ({"x": 0.25}, {"y": 1, "other": 2})


def test_update_takes_a_domain():
    with tunemq.Study({"x": [1]}, minimize="y", name="open") as study:
        tunemq.Client().experiment("open").update({"params.x": tunemq.integer(7, 7)})
        assert study.ask().params == {"x": 7}


PROGRAM = """
    import argparse, dataclasses, enum, functools, json, pathlib, sys
    import numpy, pandas, tunemq
    import helper
    from tunemq._packing.fingerprints import fingerprints

    WORDS = {"alpha", "beta", "gamma", "delta"}
    COUNTS = {word: len(word) for word in WORDS}
    RANDOM = numpy.random.default_rng()
    ARGS = argparse.Namespace(trials=10, epochs=20)
    UNUSED = "unused"
    FRAME = pandas.DataFrame({"a": [1.5, 2.5], "b": ["x", None], "c": pandas.Categorical([1, 2])})

    class Kind(enum.Enum):
        PLAIN = 1

    @dataclasses.dataclass
    class Model:
        width: int = 8

        def size(self):
            return dict(double=self.width)

    @functools.lru_cache
    def scale(x):
        return x * 3 if x in {"one", "two", "three"} else scale(x - 1)

    def train(params, data):
        import late
        return [ARGS.epochs, WORDS, COUNTS, RANDOM, FRAME, Kind.PLAIN, Model(), scale(1),
                helper.bonus()]

    trainable = functools.partial(train, data=numpy.arange(6).reshape(2, 3))
    print(json.dumps(fingerprints(trainable, {}, pathlib.Path.cwd(), [])))
"""
FILES = {
    "main.py": PROGRAM,
    "helper.py": "from tools import deep\ndef bonus(): return 1\nif __name__ == '__main__': 7\n",
    "tools/__init__.py": "",
    "tools/deep.py": "DEPTH = 4\n",
    "late.py": "LATE = 5\n",
}


def hashes_after(here, edits, seed):
    for name, text in FILES.items():
        for old, new in edits.items():
            text = text.replace(old, new)
        here.write(name, text)
    variables = {"PYTHONHASHSEED": str(seed), "PYTHONDONTWRITEBYTECODE": "1"}
    return json.loads(here.spawn(sys.executable, "main.py", env=variables).wait().stdout)


def test_hashes_change_with_the_meaning_of_a_part_and_with_nothing_else(here):
    original = hashes_after(here, {}, seed=1)
    harmless = {
        "    class Kind": "\n\n    # A comment.\n    class Kind",
        "        import late": '        """Trains."""\n\n        import late',
        '"unused"': '"other"',
        "DEPTH": "\n# A comment.\nDEPTH",
        ": 7": ": 8",
        "trials=10": "trials=50",
        "numpy.arange(6).reshape(2, 3)": "numpy.asfortranarray(numpy.arange(6).reshape(2, 3))",
    }
    assert hashes_after(here, harmless, seed=2) == original

    edits = {
        "x * 3": "x * 4",
        "double=": "triple=",
        "2.5": "2.6",
        "epochs=20": "epochs=21",
        "arange(6)": "arange(1, 7)",
        "DEPTH = 4": "DEPTH = 5",
        "LATE = 5": "LATE = 6",
    }
    edited = hashes_after(here, edits, seed=3)
    assert {name for name in original if edited[name] != original[name]} == {
        "function scale",
        "class Model",
        "variable FRAME",
        "variable ARGS.epochs",
        "argument data",
        "tools/deep.py",
        "late.py",
    }


def test_an_edit_to_another_function_begins_a_revision_and_what_trials_write_does_not(capsys):
    notebook = {"__name__": "__main__", "tunemq": tunemq}
    exec("def cost(x): return x", notebook)
    exec("def train(p): open('out.py', 'a').write('x = 1\\n'); return cost(p['x'])", notebook)

    def fit(trials):
        space = {"x": tunemq.uniform(0, 1)}
        return tunemq.Tuner(notebook["train"], space, minimize="y", trials=trials).fit()

    fit(1), fit(2)
    assert "changed" not in capsys.readouterr().err
    exec("def cost(x): return x + 1", notebook)

    assert [trial.revision for trial in fit(3)] == [1, 1, 2]
    assert "function cost" in capsys.readouterr().err


def test_an_edited_module_is_noticed_also_when_the_stored_function_runs(here, script):
    here.write("helper.py", "def cost(x): return x")
    source = """
        import helper, tunemq
        tunemq.Tuner(lambda p: helper.cost(p["x"]), {"x": [1, 2, 3]}, name="n", trials=1).fit()
    """
    script(source).wait()
    tunemq.Tuner.restore("n", trials=2).fit()
    here.write("helper.py", "def cost(x): return -x")
    results = tunemq.Tuner.restore("n", trials=3).fit()

    assert [(trial.revision, trial.value) for trial in results] == [(1, 1), (1, 2), (2, -3)]
