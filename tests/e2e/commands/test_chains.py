"""Several specs in one `run`, which wait for each other by `after`."""

import json

import pytest
from processes import wait_until
from trials import wait_for_file

PREPARE = 'cat source > "$TUNEMQ_TRIAL_DIR/target"'
TUNE = """
    target=$(cat "$TUNEMQ_INPUTS/prepare/0/target")
    echo "loss=$(((PARAM_x - target) * (PARAM_x - target)))"
    echo "model $PARAM_x" > "$TUNEMQ_TRIAL_DIR/model"
"""
EVALUATE = 'cat "$TUNEMQ_INPUTS/tune/model" "$TUNEMQ_INPUTS/tune/params.json"'
CHAIN = ["evaluate.yaml", "tune.yaml", "prepare.yaml"]


@pytest.fixture(autouse=True)
def chain(tunemq):
    tunemq.write("source", "2")
    tunemq.write("prepare.yaml", {"script": PREPARE})
    tuning = {"script": TUNE, "minimize": "loss", "params": {"x": [1, 2, 3]}}
    tunemq.write("tune.yaml", tuning | {"after": "prepare"})
    tunemq.write("evaluate.yaml", {"script": EVALUATE, "after": ["tune"]})


def test_each_waits_for_its_input_and_says_so(tunemq):
    tunemq.write("prepare.yaml", {"script": f"{wait_for_file('go')}; {PREPARE}"})
    run = tunemq.start("run", *CHAIN, "--json")
    wait_until(lambda: "Starting evaluate" in run.stderr, "the submissions")

    assert "after prepare" in run.stderr
    assert "prepare" in tunemq.json("status", "tune")["waiting"]
    assert "tune" in tunemq("list").stdout.splitlines()[3].partition("ago")[2]
    assert "needs its outputs" in tunemq("delete", "prepare", expect=2).stderr
    tunemq.write("go", "")

    statuses = json.loads(run.wait().stdout)
    assert [(one["name"], one["state"]) for one in statuses] == [
        (name, "completed") for name in ("prepare", "tune", "evaluate")
    ]
    model, params = tunemq("logs", "evaluate", 0).stdout.split("\n", 1)
    assert (model, json.loads(params)) == ("model 2", {"x": 2})


def test_a_changed_input_makes_the_rest_run_anew(tunemq):
    tunemq("run", *CHAIN)
    assert tunemq("run", *CHAIN).stderr.count("has ended already") == 3

    tunemq.write("source", "3")
    tunemq("run", "prepare.yaml", "--fresh")
    assert any("prepare" in hint for hint in tunemq.json("status", "tune")["hints"])

    assert "its input 'prepare' has changed" in tunemq("run", *CHAIN).stderr
    assert tunemq("logs", "evaluate", 0).stdout.startswith("model 3\n")


def test_a_failure_passes_down_the_chain_and_spares_the_others(tunemq):
    (tunemq.path / "source").unlink()
    tunemq.write("apart.yaml", {"script": "true"})

    run = tunemq("run", *CHAIN, "apart.yaml", expect=1)

    assert "it runs after 'prepare', which failed" in run.stderr
    assert {one["name"]: one["state"] for one in tunemq.json("list")} == dict.fromkeys(
        ["prepare", "tune", "evaluate"], "failed"
    ) | {"apart": "completed"}

    tunemq.write("source", "1")
    tunemq("run", *CHAIN)
    assert tunemq("logs", "evaluate", 0).stdout.startswith("model 1\n")


def test_a_chain_that_cannot_work_is_refused_before_anything_starts(tunemq):
    def refusal(*arguments):
        return tunemq("run", *arguments, expect=2).stderr

    tunemq.write("typo.yaml", {"script": "true", "after": "prepar"})
    assert "after 'prepar'" in refusal("prepare.yaml", "typo.yaml")
    assert "named 'prepare' too" in refusal("prepare.yaml", "prepare.yaml")
    assert "--name" in refusal("prepare.yaml", "tune.yaml", "--name", "both")
    tunemq.write("prepare.yaml", {"script": PREPARE, "after": "tune"})
    assert "tune waits for prepare, which waits for tune" in refusal(*CHAIN)

    assert tunemq.json("list") == []
