"""Ask and tell."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")

SPACE = {"at": {"x": tunemq.uniform(0, 1)}}


def evaluate(study, count):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, (trial.params["at"]["x"] - 0.3) ** 2)
    return [trial.params for trial in study.trials]


def test_a_seed_repeats_and_a_study_with_no_name_leaves_nothing(here):
    runs = []
    for _ in range(2):
        with tunemq.Study(params=SPACE, minimize="y", seed=1) as study:
            runs.append(evaluate(study, 15))

    assert runs[0] == runs[1]
    assert study.best.score == min(trial.score for trial in study.trials)
    assert (list(here.path.iterdir()), here.living()) == ([], {})
    with pytest.raises(tunemq.InvalidError, match="closed"):
        study.ask()


def test_a_named_study_resumes_with_the_trial_that_was_never_told():
    with tunemq.Study(SPACE, minimize="y", name="kept") as study:
        evaluate(study, 2)
        untold = study.ask()
    with tunemq.Study(SPACE, minimize="y", name="kept") as study:
        again = study.ask()

    assert (again.number, again.params) == (2, untold.params)
    assert tunemq.Results.load("kept")[2].params == untold.params


def test_reports_get_verdicts():
    stopping = {"method": "asha", "max_step": 9}
    with tunemq.Study(
        {"x": range(6)}, minimize="y", search="grid", early_stopping=stopping
    ) as study:
        for trial in study:
            for step in range(1, 10):
                if not study.report(trial, step=step, y=trial.params["x"]):
                    break
            study.tell(trial)
        with pytest.raises(tunemq.NoMoreTrials):
            study.ask()

    assert [(t.state, t.step) for t in study.trials[::5]] == [("completed", 9), ("pruned", 1)]


def test_takes_added_sets_several_scores_and_errors():
    with tunemq.Study(SPACE, maximize="a", minimize="b") as study:
        assert study.add({"at": {"x": 0.25}}) == [0]
        first, second = study.ask(), study.ask()
        for wrong in (1, "high", (1, 2, 3)):
            with pytest.raises(tunemq.InvalidError, match="a and b"):
                study.tell(first, wrong)
        study.tell(first, (1, 2))
        study.tell(second.number, error=OSError("the furnace is cold"))

    assert (study.best.params, study.best.metrics) == ({"at": {"x": 0.25}}, {"a": 1, "b": 2})
    assert str(study.trials[1].error) == "OSError: the furnace is cold"


def test_threads_share_a_study():
    with tunemq.Study(SPACE, minimize="y", search="random") as study, ThreadPoolExecutor(4) as pool:
        list(pool.map(evaluate, [study] * 4, [5] * 4))

    assert [trial.state for trial in study.trials] == ["completed"] * 20
    assert len({trial.params["at"]["x"] for trial in study.trials}) == 20
