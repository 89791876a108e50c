"""A Lightning script with its stock progress bar, logger and checkpoints."""

import pytest


@pytest.fixture(scope="module")
def trials(run_script):
    cases = ["plain", "bad_plain", "bad_with_min_epochs", "bad_but_short", "resumed"]
    cases += ["twice_an_epoch", "every_second_epoch", "lr_find", "old_name"]
    cases += ["ddp", "bad_ddp", "bad_ddp_spawn"]
    return run_script(
        "train_lightning.py",
        cases,
        metrics=["train_loss", "test_loss"],
        preload=["lightning", "pytorch_lightning", "torch._dynamo"],
    )


@pytest.mark.parametrize(
    ("case", "steps"),
    [
        ("plain", [1, 2, 3, 4]),
        ("old_name", [1, 2, 3, 4]),
        ("lr_find", [1, 2, 3, 4]),
        ("ddp", [1, 2, 3, 4]),
        ("resumed", [2, 3, 4]),
        ("every_second_epoch", [2, 4]),
        ("twice_an_epoch", [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]),
    ],
)
def test_each_validation_is_reported_exactly_at_its_epoch(trials, case, steps):
    trial = trials[case]

    assert trial.state == "completed"
    assert trial.curve("val_loss") == dict(zip(steps, trial.truth["losses"], strict=True))
    assert trial.score == trial.truth["losses"][-1]


def test_the_other_metrics_of_the_spec_are_recorded(trials):
    trial = trials["plain"]

    assert list(trial.curve("train_loss")) == [1, 2, 3, 4]
    assert trial.curve("test_loss") == {4: trial.truth["test_loss"]}


@pytest.mark.parametrize("case", ["bad_plain", "bad_with_min_epochs"])
def test_a_stopped_trial_saves_and_runs_the_rest_of_its_script(trials, case):
    trial = trials[case]

    assert trial.state == "pruned"
    assert trial.curve("val_loss") == {1: trial.truth["losses"][0]}
    assert trial.truth["saved_epochs"] == len(trial.truth["losses"]) == 1


@pytest.mark.parametrize("case", ["bad_ddp", "bad_ddp_spawn"])
def test_all_ranks_stop_together(trials, case):
    trial = trials[case]

    assert trial.state == "pruned"
    assert list(trial.curve("val_loss").values()) == trial.truth["losses"]
    assert len(trial.truth["losses"]) == 1
    assert "Traceback" not in trial.log


def test_a_trial_that_trained_to_its_end_is_not_pruned(trials):
    assert trials["bad_but_short"].state == "completed"
