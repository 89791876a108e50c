"""Programs that take their parameters from a file, or write their scores to one."""

import json

import pytest
from trials import PYTHON, column, states, wait_for_file


def tuning(script, **keys):
    return {
        "script": script,
        "minimize": "loss",
        "params": {"x": [3, 1, 2]},
        "search": "grid",
    } | keys


def test_each_trial_gets_a_copy_of_the_config_with_its_parameters(tunemq):
    base = json.dumps({"optimizer": {"lr": 0.5, "name": "sgd"}})
    tunemq.write("conf/base.json", base)
    tunemq.write(
        "train.py",
        """
        import json, sys
        optimizer = json.load(open(sys.argv[1]))["optimizer"]
        assert sys.argv[1].endswith("/base.json") and optimizer["name"] == "sgd"
        print("loss:", optimizer["lr"])
        """,
    )
    spec = {"command": [PYTHON, "-S", "train.py", "{config}"], "config": "conf/base.json"}
    trials = tunemq.run(
        spec | {"minimize": "loss", "params": {"optimizer.lr": [1e-5, 2]}, "search": "grid"}
    )

    assert column(trials, "score") == [1e-5, 2]
    assert (tunemq.path / "conf/base.json").read_text() == base
    assert tunemq.json("status")["hints"] == []


def test_a_template_is_any_text(tunemq):
    tunemq.write("sim.ini", "[run]\nloss = {x}\nformat = {other}\n")
    script = 'grep -q "{other}" "$TUNEMQ_CONFIG" && cat "$TUNEMQ_CONFIG"'
    trials = tunemq.run(tuning(script, config={"template": "sim.ini"}))

    assert column(trials, "score") == [3, 1, 2]


def test_a_name_that_the_config_lacks_gets_a_hint(tunemq):
    tunemq.write("base.yaml", "ex: 1\n")
    tunemq.run(tuning('echo "loss=$PARAM_x"', config="base.yaml"))

    assert "the config base.yaml has no x" in str(tunemq.json("status")["hints"])


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("$TUNEMQ_TRIAL_DIR/m.json", {"metrics_file": "{trial_dir}/m.json"}),
        ("m$TUNEMQ_TRIAL.json", {"metrics_file": "m{trial}.json"}),
        ("m.json", {"metrics_file": "*.json", "isolate_cwd": True}),
        ("m.json", {"metrics_file": "m.json"}),
    ],
)
def test_each_trial_is_scored_by_its_own_file(tunemq, path, keys):
    tunemq.write("m.json", {"loss": 3})
    script = f"""echo loss=9; printf '{{"loss": %s}}' "$PARAM_x" > "{path}" """

    assert column(tunemq.run(tuning(script, **keys)), "score") == [3, 1, 2]


def test_trials_that_share_a_file_cannot_run_at_once(tunemq):
    tunemq.write("spec.yaml", tuning("true", metrics_file="m.json", concurrency=2))

    assert "would read each other's scores" in tunemq("check", "spec.yaml", expect=2).stderr


def test_a_growing_file_stops_a_poor_trial_early(tunemq):
    script = f"""
        printf 'epoch,loss\\n0,%s\\n' "$PARAM_x" > m.csv
        [ "$PARAM_x" != 9 ] || {wait_for_file(tunemq.path / "never")}
        printf '1,%s\\n2,%s\\n' "$PARAM_x" "$PARAM_x" >> m.csv
    """
    keys = {"params": {"x": [3, 2, 1, 9]}, "isolate_cwd": True, "concurrency": 1}
    stopping = {"method": "asha", "max_step": 3}
    trials = tunemq.run(tuning(script, metrics_file="m.csv", early_stopping=stopping, **keys))

    assert states(trials) == {"completed": 3, "pruned": 1}
    assert column(trials, "step") == [3, 3, 3, 1]


def test_a_malformed_file_fails_its_trial_and_is_named_with_its_line(tunemq):
    script = r"printf 'step,loss\n1,0.5\n2,low\n' > m.csv"
    trials = tunemq.run(tuning(script, metrics_file="m.csv"), expect=1)

    assert "m.csv: line 3: loss must be a number, not 'low'" in trials[0]["error"]["message"]


def test_a_missing_file_is_the_cause_of_no_score(tunemq):
    trials = tunemq.run(tuning("true", metrics_file="out/m.csv"), expect=1)

    assert trials[0]["error"]["kind"] == "no_score"
    assert "wrote no file that matches metrics_file" in trials[0]["error"]["message"]
