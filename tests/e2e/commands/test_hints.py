"""Programs that would give a wrong answer in silence: the result is right, or a hint says so."""

import pytest
from trials import bowl, column, report, states

GRID = {"params": {"x": [1, 2, 3, 4]}, "search": "grid", "concurrency": 1}


def printed_hints(tunemq, spec):
    done = tunemq("run", tunemq.write("spec.yaml", spec))
    lines = (done.stdout + done.stderr).splitlines()
    return [line for line in lines if line.startswith("Hint:") and "concurrency" not in line]


def curve(steps):
    """A script that reports at each step, and obeys the answer."""
    loop = f'{report("$s", "$PARAM_x")}; [ "$verdict" = continue ] || break'
    return f"for s in {steps}; do {loop}; done"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"script": "echo loss=0.5"}, "the same score, loss=0.5"),
        ({"script": curve("0.1 0.5 1.0"), "early_stopping": "asha"}, "min_step: auto"),
        (
            {"script": 'if [ "$PARAM_x" = 1 ]; then echo loss=900ms; else echo loss=2s; fi'},
            "in 'ms' and trial 1 in 's'",
        ),
    ],
    ids=["equal", "fractions", "units"],
)
def test_run_prints_the_hint_once(tunemq, keys, words):
    (hint,) = printed_hints(tunemq, bowl(**GRID, **keys))

    assert words in hint


def test_a_sound_search_gets_no_hint(tunemq):
    stopping = {"method": "asha", "max_step": 3}

    assert not printed_hints(tunemq, bowl(**GRID, script=curve("1 2 3"), early_stopping=stopping))
    assert states(tunemq.results()) == {"completed": 1, "pruned": 3}


def test_a_program_that_prints_only_its_final_score_is_never_pruned(tunemq):
    stopping = {"method": "asha", "max_step": 9}
    (hint,) = printed_hints(
        tunemq, bowl(**GRID, script='echo "loss=$PARAM_x"', early_stopping=stopping)
    )

    assert "only once" in hint
    assert states(tunemq.results()) == {"completed": 4}


def test_pull_gives_the_checkpoint_that_scored(tunemq):
    save = 'mkdir "c$s"; echo "$loss" > "c$s/loss"'
    loop = f"s=$((s + 1)); {save}; {report('$s', '$loss', '$PWD/c$s')}"
    script = f"s=0; for loss in 0.5 0.1 0.4 0.9; do {loop}; done"
    spec = bowl(script=script, trials=1, score="best", isolate_cwd=True)
    tunemq("run", tunemq.write("spec.yaml", spec))
    tunemq("pull", "best", "model", "--checkpoint")

    assert (tunemq.path / "model/loss").read_text() == "0.1\n"
    assert tunemq.json("best")["step"] == 2


def test_seconds_is_the_run_time_of_a_program_that_reports_none(tunemq):
    spec = {"script": 'sleep "$PARAM_t"', "minimize": "seconds", "params": {"t": [0.3, 0.6]}}
    tunemq("run", tunemq.write("spec.yaml", spec))

    trials = tunemq.results()
    assert column(trials, "score") == column(trials, "seconds")
    assert all(trial["score"] >= trial["params"]["t"] for trial in trials)
