"""The Trainer of Transformers, on a BERT of one small layer."""

import pytest


@pytest.fixture(scope="module")
def trials(run_script):
    cases = ["plain", "bad_plain", "bad_by_steps", "bad_but_short", "resumed", "twice_an_epoch"]
    return run_script(
        "train_transformers.py",
        cases,
        minimize="eval_error",
        metrics=["loss"],
        preload=["transformers.trainer", "transformers.models.bert.modeling_bert"],
    )


@pytest.mark.parametrize(
    ("case", "steps"),
    [
        ("plain", [1, 2, 3, 4]),
        ("resumed", [2, 3, 4]),
        ("twice_an_epoch", [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]),
    ],
)
def test_each_evaluation_is_reported_exactly_at_its_epoch(trials, case, steps):
    trial = trials[case]

    assert trial.state == "completed"
    errors = trial.truth["errors"][-len(steps) :]
    assert trial.curve("eval_error") == dict(zip(steps, errors, strict=True))


def test_the_training_loss_is_recorded(trials):
    trial = trials["plain"]

    assert trial.curve("loss") == dict(enumerate(trial.truth["losses"], start=1))


@pytest.mark.parametrize(
    ("case", "step", "saved"),
    [("bad_plain", 1, ["checkpoint-4"]), ("bad_by_steps", 1.5, ["checkpoint-4", "checkpoint-6"])],
)
def test_a_stopped_trial_saves_and_runs_the_rest_of_its_script(trials, case, step, saved):
    trial = trials[case]

    assert trial.state == "pruned"
    assert [trial.curve("eval_error")] == [{step: error} for error in trial.truth["errors"]]
    assert trial.truth["saved"] == saved


def test_a_trial_that_trained_to_its_end_is_not_pruned(trials):
    assert trials["bad_but_short"].state == "completed"


def test_under_torchrun_rank_zero_reports_and_all_ranks_stop(run_script):
    # With port 0, torchrun takes a free port itself, so that nothing can take it in between.
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["torchrun", "--nproc-per-node=2", *meeting, "train_transformers.py", "{case}"]
    trials = run_script("", ["plain", "bad_plain"], command=command, minimize="eval_error")

    assert [trial.state for trial in trials.values()] == ["completed", "pruned"]
    assert [len(trial.truth["errors"]) for trial in trials.values()] == [4, 1]
    for trial in trials.values():
        assert trial.curve("eval_error") == dict(enumerate(trial.truth["errors"], start=1))
