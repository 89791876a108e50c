"""What searchers and early stopping do to real trials."""

import pytest
from trials import bowl, column, report


def run(tunemq, spec, *flags):
    tunemq.write("spec.yaml", spec)
    tunemq("run", "spec.yaml", *flags)
    return tunemq.results()


def distinct(trials):
    return {tuple(trial["params"].items()) for trial in trials}


def curve(steps, loss="$PARAM_x"):
    """A script that reports at each step, and obeys the answer."""
    return f'for s in {steps}; do {report("$s", loss)}; [ "$verdict" = continue ] || break; done'


def test_eight_slots_get_eight_different_parameter_sets(tunemq):
    trials = run(tunemq, bowl(trials=32, concurrency=8), "--cpus", 8)

    assert len(distinct(trials)) == 32


@pytest.mark.parametrize(
    "search", ["auto", "random", "grid", "sobol", "lhs", "tpe", "gp", "cmaes", "nsga2"]
)
def test_a_finite_space_is_used_up_with_both_ends_of_each_range(tunemq, search):
    space = {"x": {"int": [1, 3]}, "y": {"logint": [1, 3]}}
    trials = run(tunemq, bowl(params=space, trials=50, search=search))

    assert len(trials) == 9
    assert distinct(trials) == {(("x", x), ("y", y)) for x in (1, 2, 3) for y in (1, 2, 3)}
    assert "parameter set" in tunemq.json("status")["reason"]


def test_a_grid_skips_inactive_parameters(tunemq):
    momentum = {"choice": [0, 0.5, 0.9], "when": {"optimizer": "sgd"}}
    space = {"optimizer": ["sgd", "adam"], "momentum": momentum}
    trials = run(tunemq, {"script": "true", "params": space})

    sgd = [{"optimizer": "sgd", "momentum": value} for value in (0, 0.5, 0.9)]
    assert column(trials, "params") == [*sgd, {"optimizer": "adam"}]


@pytest.mark.parametrize(("rule", "winner", "score"), [("last", 2, 4), ("best", 1, 1)])
def test_best_follows_the_score_rule(tunemq, rule, winner, score):
    script = "echo loss=$PARAM_x; echo loss=$((6 - PARAM_x))"
    run(tunemq, bowl(script=script, params={"x": [1, 2]}, score=rule))

    best = tunemq.json("best")
    assert (best["params"]["x"], best["score"]) == (winner, score)


ASHA = {"method": "asha", "min_step": 1, "max_step": 27}
WORSENING = {"params": {"x": [1, 2, 3, 4, 5, 6]}, "search": "grid", "concurrency": 1}


def test_reports_are_answered_and_a_bad_trial_stops_at_the_first_report_past_its_rung(tunemq):
    script = curve("2 5 10 27") + '; echo "told $verdict"'
    trials = run(tunemq, bowl(script=script, early_stopping=ASHA, **WORSENING))

    assert (trials[0]["state"], trials[0]["step"]) == ("completed", 27)
    assert (trials[-1]["state"], trials[-1]["step"]) == ("pruned", 2)
    assert tunemq("logs", 5).stdout == "told stop\n"
    for style in ("table", "csv"):
        rows = tunemq("results", "--format", style).stdout
        assert "it was not among the best at its rung" in rows


def test_a_script_that_only_prints_is_stopped_within_a_step_of_its_rung(tunemq):
    script = 'echo "step=1 loss=$PARAM_x"; [ "$PARAM_x" != 6 ] || sleep 600; echo step=27 loss=0'
    trials = run(tunemq, bowl(script=script, early_stopping=ASHA, **WORSENING))

    assert (trials[-1]["state"], trials[-1]["step"]) == ("pruned", 1)


@pytest.mark.parametrize("slots", [1, 4])
@pytest.mark.parametrize("rungs", ["asynchronous", "synchronous"])
def test_hyperband_ends_with_nothing_paused(tunemq, slots, rungs):
    script = curve('$(seq "$TUNEMQ_BUDGET")')
    stopping = {"method": "hyperband", "max_step": 9, "rungs": rungs}
    spec = bowl(script=script, trials=17, search="random", early_stopping=stopping)
    trials = run(tunemq, spec, "--cpus", slots)

    assert {(one["state"], one.get("reason")) for one in trials} == {
        ("completed", None),
        ("pruned", "it was not promoted from its rung"),
    }
    assert tunemq.json("best")["step"] == 9


def test_a_trial_that_exits_below_its_budget_is_complete(tunemq):
    stopping = {"method": "hyperband", "min_step": 3, "max_step": 27}
    trials = run(tunemq, bowl(script=curve("1 2"), trials=6, early_stopping=stopping))

    assert [(one["state"], one["attempts"]) for one in trials] == [("completed", 1)] * 6


def test_two_objectives_have_a_front(tunemq):
    script = 'echo "a=$PARAM_x b=$((PARAM_x == 2 ? 2 : 3))"'
    run(tunemq, bowl(script=script, minimize=["a", "b"], params={"x": [1, 2, 3]}, search="grid"))

    assert column(tunemq.results("--front"), "metrics") == [{"a": 1, "b": 3}, {"a": 2, "b": 2}]
    assert "The Pareto front has 2 trials: tunemq results spec --front" in tunemq("best").stdout


def test_importances_single_out_the_parameter_that_matters(tunemq):
    space = {"idle": {"uniform": [0, 1]}, "x": {"uniform": [0, 1]}}
    run(tunemq, bowl(params=space, trials=30, search="random"))

    assert tunemq.json("importances")["x"] > 0.7
    assert tunemq("importances").stdout.startswith("x ")


def test_only_the_last_checkpoints_of_the_best_trials_remain(tunemq):
    save = 'mkdir -p "$TUNEMQ_TRIAL_DIR/c$s"; echo "$s" > "$TUNEMQ_TRIAL_DIR/c$s/step"'
    script = f"for s in 1 2 3 4 5; do {save}; {report('$s', '$PARAM_x', '$TUNEMQ_TRIAL_DIR/c$s')}"
    keep = {"keep_last": 1, "keep_best": 2}
    space = {"x": list(range(20))}
    run(tunemq, bowl(script=script + "; done", params=space, search="grid", checkpoints=keep))

    tunemq("pull", "best", "first", "--checkpoint")
    tunemq("pull", 1, "second", "--checkpoint")
    assert (tunemq.path / "second/step").read_text() == "5\n"
    assert "no checkpoint" in tunemq("pull", 2, "third", "--checkpoint", expect=2).stderr
    assert len(list(tunemq.path.glob(".tunemq/blobs/**/*checkpoint*"))) == 2
