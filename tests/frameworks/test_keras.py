"""Keras on PyTorch, as a script and as a function."""

import pytest


@pytest.fixture(scope="module")
def trials(run_script):
    cases = ["plain", "bad_plain", "bad_but_short", "bad_but_stops_itself"]
    cases += ["two_fits", "prints_a_mean"]
    return run_script("train_keras.py", cases, metrics=["third"], preload=["keras"])


def exact_curve(trial):
    return dict(enumerate(trial.truth["losses"], start=1))


@pytest.mark.parametrize("case", ["plain", "two_fits"])
def test_each_epoch_is_reported_exactly_although_keras_prints_four_decimals(trials, case):
    trial = trials[case]

    assert (trial.state, len(trial.truth["losses"])) == ("completed", 4)
    assert trial.curve("val_loss") == exact_curve(trial)


def test_what_a_callback_adds_to_the_logs_is_recorded(trials):
    assert trials["plain"].curve("third") == {epoch + 1: epoch / 3 for epoch in range(4)}


def test_a_stopped_trial_saves_its_model(trials):
    trial = trials["bad_plain"]

    assert (trial.state, len(trial.truth["losses"])) == ("pruned", 1)
    assert trial.curve("val_loss") == exact_curve(trial)


@pytest.mark.parametrize("case", ["bad_but_short", "bad_but_stops_itself"])
def test_a_trial_that_trained_to_its_end_is_not_pruned(trials, case):
    assert trials[case].state == "completed"


def test_a_score_that_the_script_prints_at_its_end_still_counts(trials):
    trial = trials["prints_a_mean"]

    assert trial.score == sum(trial.truth["losses"]) / 4


@pytest.mark.parametrize("process", ["fork", "reuse"])
def test_a_function_is_captured_in_a_warm_process(run_cases, process):
    trials = run_cases(["tune_keras.py", process])

    assert {case: (trial.state, len(trial.truth["losses"])) for case, trial in trials.items()} == {
        "plain": ("completed", 4),
        "bad_plain": ("pruned", 1),
        "returns": ("completed", 4),
        "bad_returns": ("pruned", 1),
        "bad_but_short": ("completed", 1),
    }
    for trial in trials.values():
        assert trial.curve("val_loss") == exact_curve(trial)


@pytest.mark.parametrize(
    ("case", "objective", "hint"),
    [
        ("restores_best", "val_loss", "set `score: best`"),
        ("fails_once", "val_loss", "initial_epoch"),
        ("evaluates_twice", "loss", "more than once"),
    ],
)
def test_a_score_that_may_not_be_the_models_gets_a_hint(run_script, case, objective, hint):
    trials = run_script(
        "train_keras.py",
        ["plain", case],
        minimize=objective,
        early_stopping=None,
        keep_dir=True,
        retries=1,
        preload=["keras"],
    )

    assert trials["plain"].hints == []
    [given] = trials[case].hints
    assert hint in given
