"""What the commands say of noisy results, and how they set experiments side by side."""

import csv
import io
import statistics

import pytest
from trials import BOWL, bowl, column

# Set a has the luckiest run, and set b the best mean.
LOSSES = {"a": [0.0, 1.5, 1.2], "b": [0.4, 0.5, 0.6], "c": [2.0, 2.2, 2.1]}
SCRIPT = "set -- {}; shift $TUNEMQ_TRIAL; echo loss=$1".format(
    " ".join(str(loss) for losses in LOSSES.values() for loss in losses)
)
NOISY = bowl(script=SCRIPT, params={"mean": list(LOSSES)}, search="grid", repeats=3)


def test_with_repeats_every_view_ranks_by_the_mean(tunemq):
    run = tunemq("run", tunemq.write("noisy.yaml", NOISY))

    best = tunemq.json("best")
    assert best["params"] == best["recommended"]["params"] == {"mean": "b"}
    assert best["recommended"]["error"] > 0
    assert best["recommended"] == tunemq.json("status")["recommended"]
    assert "Recommended: the parameters of trial" in run.stdout
    assert "+/-" in tunemq("status").stdout
    header, row = (line.split() for line in tunemq("list").stdout.splitlines())
    assert row[header.index("best")] == "0.5"
    assert column(tunemq.results("--top", 4), "trial") == [3, 4, 5, 0]

    sets = tunemq.json("results", "--by-set")
    assert column(sets, "runs") == [3, 3, 3]
    for key, measure in [("mean", statistics.mean), ("deviation", statistics.stdev)]:
        assert column(sets, key) == pytest.approx([measure(runs) for runs in LOSSES.values()])
    table = tunemq("results", "--by-set", "--top", 1).stdout.splitlines()
    assert [line.split() for line in table] == [
        ["set", "runs", "trial_mean", "deviation", "mean"],
        ["1", "3", "0.5", "0.1", "b"],
    ]
    rows = csv.DictReader(io.StringIO(tunemq("results", "--by-set", "--format", "csv").stdout))
    assert column(rows, "mean") == list(LOSSES)


def test_confirm_runs_the_leaders_again_and_the_outlook_is_shown(tunemq):
    # The bottom of this bowl is so flat that the five best sets clearly leave nothing to gain.
    tunemq.write("bowl.yaml", bowl(script=BOWL.replace("^ 2", "^ 8"), trials=40, search="sobol"))
    run = tunemq("run", "bowl.yaml", "--confirm", 4)

    assert [one.get("origin") for one in tunemq.results()] == [None] * 40 + ["confirmation"] * 4
    best = tunemq.json("best")
    assert best["recommended"]["params"]["x"] == pytest.approx(0.3, abs=0.1)
    assert best["outlook"]["more_trials_pay"] is False
    assert f"Outlook: {best['outlook']['text']}" in run.stderr
    assert best["outlook"]["text"] in tunemq("status").stdout
    tunemq("run", tunemq.write("few.yaml", bowl(name="few", trials=2)))
    names = column(tunemq.json("list"), "name")
    rows = [line.split() for line in tunemq("compare", *names).stdout.splitlines()]
    outlooks = ["-" if name == "few" else "unlikely" for name in names]
    assert ["more", "trials", "pay", *outlooks] in rows


def test_compare_shows_what_differs_and_what_each_found(tunemq):
    tunemq.write("bowl.yaml", bowl(search="grid", env={"TOKEN": "hunter2"}))
    tunemq("run", "bowl.yaml", "--name", "near", "-p", "x=0.3,0.5")
    tunemq("run", "bowl.yaml", "--name", "far", "-p", "x=0.8,0.9,1.0", "--set", "env.TOKEN=hunter3")

    shown = tunemq("compare", "near", "far").stdout
    compared = tunemq.json("compare", "near", "far")

    rows = [line.split() for line in shown.splitlines()]
    assert rows[0] == ["experiment", "near", "far"]
    assert ["best", "loss=0", "loss=0.25"] in rows
    assert ["x", "0.3", "0.8"] in rows
    assert ["trials", "2", "completed", "3", "completed"] in rows
    assert "params.x" in column(compared["differences"], "key")
    assert column(compared["experiments"], "name") == ["near", "far"]
    assert "hunter" not in shown + str(compared)
    assert "two or more" in tunemq("compare", "near", expect=2).stderr
