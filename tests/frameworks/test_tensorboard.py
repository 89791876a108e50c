"""A training loop of the script's own, which prints nothing and writes to TensorBoard."""

import pytest

GOOD = ["plain", "from_one", "no_step", "grouped", "tensorboardx"]


@pytest.fixture(scope="module")
def trials(run_script):
    return run_script(
        "train_tensorboard.py",
        [*GOOD, "bad_plain"],
        minimize="Loss/val",
        capture="tensorboard",
        preload=["torch.utils.tensorboard"],
    )


@pytest.mark.parametrize("case", GOOD)
def test_each_scalar_is_reported_exactly_at_its_step(trials, case):
    trial = trials[case]

    assert trial.state == "completed"
    assert trial.curve("Loss/val") == dict(zip([1, 2, 3, 4], trial.truth["losses"], strict=True))


def test_a_stopped_trial_ends_through_its_finally_blocks(trials):
    trial = trials["bad_plain"]

    assert (trial.state, len(trial.truth["losses"])) == ("pruned", 1)


def test_steps_go_on_from_a_kept_folder(run_script):
    cases = ["from_zero", "from_one", "no_step"]
    keys = {"capture": "tensorboard", "keep_dir": True, "retries": 1, "early_stopping": None}
    trials = run_script("resume_tensorboard.py", cases, **keys)

    curves = [trials[case].curve("val_loss") for case in cases]
    assert curves == [{1: 0, 2: 1, 3: 2, 4: 3}] * 3
