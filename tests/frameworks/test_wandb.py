"""A W&B sweep file and its script, with no account. The fixture sees that no host is asked."""

import pytest


@pytest.fixture(scope="module")
def trials(run_cases):
    return run_cases("sweep.yaml")


@pytest.mark.parametrize("case", ["plain", "asks_for_online", "disabled", "own_agent"])
def test_the_script_gets_its_parameters_and_each_logged_score_is_a_step(trials, case):
    trial = trials[case]

    assert trial.state == "completed"
    assert trial.truth["config"] == {
        "case": case,
        "learning_rate": 0.25,
        "epochs": 4,
        "optimizer": {"name": "sgd", "momentum": 0.5},
    }
    assert trial.curve("val/loss") == dict(zip([1, 2, 3, 4], trial.truth["losses"], strict=True))


def test_a_stopped_trial_ends_through_its_finally_blocks(trials):
    trial = trials["bad_plain"]

    assert (trial.state, len(trial.truth["losses"])) == ("pruned", 2)
    assert "Traceback" not in trial.log


def test_a_summary_replaces_the_last_value_as_in_a_sweep(trials):
    assert trials["summary"].score == trials["summary"].truth["losses"][0]


def test_only_a_score_in_doubt_gets_a_hint(trials):
    hints = {case: trial.hints for case, trial in trials.items() if trial.hints}

    assert hints.keys() == {"keeps_best", "two_runs"}
    assert "set `score: best`" in hints["keeps_best"][0]
    assert "more than one W&B run" in hints["two_runs"][0]
