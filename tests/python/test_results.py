"""What `Results` says beyond its trials, and how it shows itself."""

import pickle
import random

import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")

HOSTILE = "<script>alert(1)</script>"


def test_advice_and_importances_outlive_a_study_that_is_not_stored():
    space = {"at": {"x": tunemq.uniform(0, 1)}, "idle": tunemq.uniform(0, 1)}
    with tunemq.Study(space, minimize="y", seed=1, trials=30, search="sobol") as study:
        assert study.recommended is None
        for trial in study:
            study.tell(trial, (trial.params["at"]["x"] - 0.3) ** 2)
        recommended = study.recommended

    assert recommended == study.recommended == study.results().recommended
    assert recommended.params == recommended["params"] == study.best.params
    assert (recommended.score, recommended.error) == (study.best.score, 0)
    assert list(study.importances) == ["at.x", "idle"]
    assert len(study.results().by_set()) == 30


def test_a_best_at_the_edge_gets_a_hint_in_pythons_words():
    with tunemq.Study({"x": tunemq.uniform(0, 2)}, maximize="y", seed=1, trials=30) as study:
        for trial in study:
            study.tell(trial, trial.params["x"])

    [hint] = [hint for hint in study.hints if "upper edge of x" in hint]
    assert hint.endswith("amend=True")
    assert study.outlook is None


def test_a_settled_search_says_that_more_trials_are_unlikely_to_pay():
    with tunemq.Study({"x": tunemq.uniform(0, 2)}, minimize="y", seed=1, trials=30) as study:
        for trial in study:
            study.tell(trial, (trial.params["x"] - 1) ** 2)

    assert "unlikely to add 1% to what the search has gained" in study.outlook.text
    assert vars(study.outlook) == study.results().status["outlook"]


def test_repeats_are_ranked_and_listed_by_their_mean():
    scores = {1: iter([0, 10]), 2: iter([3, 5])}
    with tunemq.Study({"mean": [1, 2]}, minimize="y", search="grid", repeats=2) as study:
        for trial in study:
            study.tell(trial, next(scores[trial.params["mean"]]))
    results = study.results()

    assert [trial.number for trial in results.top(3)] == [2, 3, 0]
    assert [(one.params, one.runs, one.mean) for one in results.by_set()] == [
        ({"mean": 1}, 2, 5),
        ({"mean": 2}, 2, 4),
    ]
    table = results.to_pandas(by_set=True)
    assert table[["mean", "trial_mean"]].values.tolist() == [[1, 5], [2, 4]]
    assert table["deviation"].tolist() == pytest.approx([50**0.5, 2**0.5])


def test_the_data_frame_has_every_field_and_leaves_names_to_parameters_and_metrics():
    def train(params):
        tunemq.set_attrs(note="n")
        return {"y": 1, "revision": 7}

    results = tunemq.Tuner(train, {"seed": [3]}, minimize="y").fit()
    [row], record = results.to_pandas().to_dict("records"), results[0].record

    assert (row["seed"], row["trial_seed"]) == (3, record["seed"])
    assert (row["revision"], row["trial_revision"], row["attrs.note"]) == (7, 1, "n")
    assert (row["started"], row["ended"]) == (results[0].started, results[0].ended)
    assert row["started"] <= row["ended"]
    assert record.keys() - row.keys() == {"params", "metrics", "attrs"}


def test_a_notebook_shows_users_text_as_text():
    with tunemq.Study({"text": [HOSTILE], "x": range(12)}, minimize="y", search="grid") as study:
        study.tell(study.ask(), error=ValueError(HOSTILE), attrs={HOSTILE: HOSTILE})
        for trial in study:
            study.tell(trial, random.Random(trial.number).random())
    results = pickle.loads(pickle.dumps(study.results()))

    assert "The best 10 of 12 trials" in results._repr_html_()
    assert f"<td>{results.best.number}</td><td>completed</td>" in results._repr_html_()
    for page in (results._repr_html_(), results[0]._repr_html_()):
        assert "<script>" not in page
        assert "&lt;script&gt;alert(1)" in page


@pytest.mark.parametrize(
    "path",
    [
        *("_trial.report", "_trial.TrialStopped", "_trial.TrialContext", "_space.Domain"),
        *("_space.uniform", "_space.Space", "_results.Trial", "_results.Report", "_link.Link"),
        *("_stored.StoredExperiment", "_errors.TrialError", "_tuner.Tuner", "_study.Verdict"),
    ],
)
def test_the_names_in_the_pickles_of_earlier_releases_still_load(path):
    module, name = path.split(".")
    assert pickle.loads(f"ctunemq.{module}\n{name}\n.".encode()).__name__ == name
