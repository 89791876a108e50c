"""What the agent reads from printed text, and what it doubts, as `tunemq run` shows it."""

import re

from trials import bowl, column, states

GRID = {"params": {"x": [1, 2, 3, 4]}, "search": "grid", "concurrency": 1}


def run_output(tunemq, spec, *flags, **options):
    done = tunemq("run", tunemq.write("spec.yaml", spec), *flags, **options)
    return done.stdout + done.stderr


def offered_pattern(output):
    return re.search(r"`pattern: '(.*?)'`", output)[1]


def test_the_pattern_that_no_score_offers_reads_the_score(tunemq):
    spec = bowl(script="echo 'the loss is now 0.25'; seq 50", trials=1)
    output = run_output(tunemq, spec, expect=None)

    assert '"the loss is now 0.25"' in output
    run_output(tunemq, spec | {"pattern": offered_pattern(output)}, "--fresh")
    assert column(tunemq.results("spec"), "score") == [0.25]


def test_the_pattern_that_a_hint_offers_picks_the_validation_score(tunemq):
    spec = bowl(script="echo 'val loss: 0.75'; echo 'train loss: 0.25'", trials=1)
    output = run_output(tunemq, spec)

    assert "two labels" in output
    mended = run_output(tunemq, spec | {"pattern": offered_pattern(output)}, "--fresh")
    assert "Hint:" not in mended
    assert column(tunemq.results("spec"), "score") == [0.75]


def test_a_trial_whose_bar_shows_only_its_last_frame_is_not_pruned(tunemq):
    script = 'echo "Epoch 3/3 ━━━━ 8/8 0:00:01 9.5it/s loss: 0.$PARAM_x"; echo saving'
    output = run_output(tunemq, bowl(**GRID, script=script, early_stopping="asha"))

    assert states(tunemq.results()) == {"completed": 4}
    assert "`capture`" in output


def test_hyperband_promotes_trials_that_print_a_table_up_to_their_budget(tunemq):
    script = 'echo "epoch  loss"; for e in $(seq "$TUNEMQ_BUDGET"); do echo "$e  $PARAM_x"; done'
    stopping = {"method": "hyperband", "max_step": 3}
    trials = tunemq.run(bowl(script=script, early_stopping=stopping, trials=6))

    assert {(trial["state"], trial["step"]) for trial in trials} == {
        ("completed", 3),
        ("pruned", 1),
    }


def test_an_erased_progress_bar_on_stderr_does_not_replace_the_result(tunemq):
    bar = r"printf '\r50%%|# | 1/2 [9it/s, loss=9]\r   \r' >&2"
    trials = tunemq.run(bowl(script=f"{bar}; echo loss=0.25", trials=1))

    assert column(trials, "score") == [0.25]


def test_a_step_past_the_limit_fails_only_its_own_trial(tunemq):
    spec = {
        "command": "echo step={n} loss=1",
        "params": {"n": [1798212399042490, 10**15, 3]},
        "search": "grid",
        "minimize": "loss",
    }
    failed, *others = tunemq.run(spec)

    assert "it reported the step 1798212399042490" in failed["error"]["message"]
    assert [(trial["state"], trial["step"]) for trial in others] == [
        ("completed", 10**15),
        ("completed", 3),
    ]


def test_any_max_step_that_a_spec_may_have_reaches_the_trial(tunemq):
    stopping = {"method": "asha", "max_step": 1e15}
    trials = tunemq.run(
        bowl(script='echo "loss=$TUNEMQ_BUDGET"', trials=1, early_stopping=stopping)
    )

    assert column(trials, "score") == [1e15]
