"""Experiments that change: amending, asking at run time, adding, and revisions."""

import csv
import io
import json
import math
import shlex

from processes import wait_until
from trials import BOWL, PYTHON, bowl, column, states
from workspace import BINARY

SUGGEST = f"{shlex.quote(str(BINARY))} suggest"


def csv_rows(tunemq, *arguments):
    text = tunemq("results", *arguments, "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(text)))


def grid(values, **keys):
    return bowl(params={"x": values}, search="grid") | keys


def test_an_amended_grid_runs_only_its_new_points(tunemq):
    tunemq.run(grid([0.3, 0.9]))
    tunemq.write("spec.yaml", grid([0.9, 0.5, 0.7]))
    assert "--amend" in tunemq("run", "spec.yaml", expect=2).stderr

    run = tunemq("run", "spec.yaml", "--amend")

    assert [(one["params"]["x"], one["revision"]) for one in tunemq.results()] == [
        (0.3, 1),
        (0.9, 1),
        (0.5, 2),
        (0.7, 2),
    ]
    assert column(tunemq.results("--revision", 2), "trial") == [2, 3]
    assert "no revision 3" in tunemq("results", "--revision", 3, expect=2).stderr
    assert "revision" in tunemq("results").stdout.splitlines()[0].split()
    assert "2, from trial 2 on: params.x" in tunemq("status").stdout
    for shown in (run.stdout, tunemq("best").stdout, tunemq("best", "--json").stderr):
        assert "from an earlier revision, 1 of 2" in shown


def test_the_objective_cannot_be_amended(tunemq):
    tunemq.run(grid([0.3]))

    refusal = tunemq("run", "spec.yaml", "--amend", "--maximize", "loss", expect=2).stderr

    assert "--fresh" in refusal
    assert "warm_start" in refusal


def test_update_amends_the_space_without_a_flag(tunemq):
    tunemq.broker()
    tunemq.agent("a")
    tunemq("submit", tunemq.write("spec.yaml", bowl(trials=2, search="random")), "--wait")

    update = tunemq("update", "--set", "params.x=uniform(5,6)", "--trials", 4)
    tunemq("watch")

    assert "Revision 2" in update.stderr
    assert [5 <= one["params"]["x"] <= 6 for one in tunemq.results()] == [False] * 2 + [True] * 2
    assert "is now [7,8]" in tunemq("update", "--set", "params.x=7,8").stderr.replace(", ", ",")


def test_a_waiting_set_outside_the_amended_space_does_not_run(tunemq):
    tunemq.broker()
    tunemq("submit", tunemq.write("spec.yaml", grid([0.9, 0.1])))
    wait_until(lambda: tunemq.results(), "the first proposal")

    tunemq("update", "--set", "params.x=0.1,0.2")
    tunemq.agent("a")
    tunemq("watch")

    assert [(one["params"]["x"], one["state"]) for one in tunemq.results()] == [
        (0.9, "cancelled"),
        (0.1, "completed"),
        (0.2, "completed"),
    ]


def test_edges_are_seen_when_the_search_has_piled_up_in_a_corner(tunemq):
    space = {"x": {"int": [2, 10], "step": 2}, "lr": {"loguniform": [1e-3, 0.1]}, "n": [2, 4, 8]}
    sets = [(10, 0.0126, 4), (2, 0.0024, 2), (6, 0.037, 8), (8, 0.0047, 2), (8, 0.083, 2)]
    sets += [(4, 0.0097, 8), (2, 0.03, 4), (10, 0.0014, 8), (10, 0.0015, 2), (8, 0.001, 2)]
    sets += [(10, 0.001 + step * 1e-7, 2) for step in range(10)]
    rows = [f"{x},{lr},{n},{math.log(lr) - x / 2 + n * 0.8}\n" for x, lr, n in sets]
    first = {"x": 4, "lr": 0.009, "n": 2}
    tunemq.run(bowl(params=space, script="echo loss=-5.1", trials=1, initial=[first]))

    tunemq("add", "--points", tunemq.write("more.csv", "x,lr,n,loss\n" + "".join(rows)))

    hints = " ".join(tunemq.json("status")["hints"])
    assert "upper edge of x" in hints
    assert "lower edge of lr" in hints


def test_a_removed_parameter_and_a_changed_constant_keep_their_columns(tunemq):
    tunemq.run(grid(0, params={"x": [0.1], "old": ["a"], "epochs": 3}))
    tunemq.run(grid(0, params={"x": [0.2], "epochs": 5}), "--amend")

    assert [(row["old"], row["epochs"]) for row in csv_rows(tunemq)] == [("a", "3"), ("", "5")]
    assert {"old", "epochs"} <= set(tunemq("results").stdout.splitlines()[0].split())


def test_an_edit_to_an_imported_module_begins_a_revision(tunemq):
    tunemq.write("train.py", "import model\nprint('loss:', model.LOSS)\n")
    tunemq.write("model.py", "LOSS = 1\n")
    spec = bowl(script=None, command=[PYTHON, "-B", "train.py"], search="random", trials=1)
    tunemq.run(spec)
    tunemq.write("model.py", "LOSS = 2\n")

    run = tunemq("run", "spec.yaml", "--trials", 2)

    assert "model.py has changed" in run.stderr
    assert "earlier revision" in run.stdout
    assert [(one["score"], one["revision"]) for one in tunemq.results()] == [(1, 1), (2, 2)]


def test_an_earlier_trial_runs_again_with_its_own_command(tunemq):
    tunemq.run(grid([0.1], script="echo loss=1"))
    tunemq.run(grid([0.1, 0.2], script="echo loss=2"), "--amend")

    assert tunemq("try", "--name", "spec", "--trial", 0).stdout == "loss=1\n"


def test_asked_parameters_and_attributes_get_columns(tunemq):
    script = f"""
        PARAM_x=$({SUGGEST} x 'uniform(0,1)'); {SUGGEST} revision 7,8 > /dev/null
        echo '{{"attrs": {{"note": "=1+1", "sizes": [1, 2]}}}}' >&3; read -r answer <&3
        {BOWL}
    """
    spec = tunemq.write("spec.yaml", bowl(script=script, params=None, trials=3))
    assert "the parameters that trials ask for" in tunemq("check", spec).stdout
    assert tunemq.json("check", spec)["plan"]["trials"] == 3

    assert "Starting spec: gp search" in tunemq("run", spec).stderr

    trials, rows = tunemq.results(), csv_rows(tunemq)
    assert states(trials) == {"completed": 3}
    assert [float(row["x"]) for row in rows] == [one["params"]["x"] for one in trials]
    assert {row["revision"] for row in rows} <= {"7", "8"}
    assert column(rows, "trial_revision") == ["1"] * 3
    assert (rows[0]["attrs.note"], json.loads(rows[0]["attrs.sizes"])) == ("'=1+1", [1, 2])
    assert {"x", "attrs.note"} <= set(tunemq("results").stdout.splitlines()[0].split())
    assert tunemq.json("try", spec, "--trial", 2)["score"] == trials[2]["score"]


def test_add_takes_sets_to_run_and_finished_results(tunemq):
    tunemq.run(bowl(trials=1))
    tunemq.write("more.csv", "x,loss\n5,\n0.25,-1\n")

    assert tunemq.json("add", "spec", "--points", "more.csv")["trials"] == [1, 2]
    tunemq("run", "spec.yaml")

    added = tunemq.results()[1:]
    assert [(one["params"], one["score"]) for one in added] == [
        ({"x": 5}, 22.09),
        ({"x": 0.25}, -1),
    ]
    assert column(added, "origin") == ["added"] * 2
    assert tunemq.json("best")["trial"] == 2
    tunemq.write("typo.csv", "xx\n0.5\n")
    assert "xx" in tunemq("add", "--points", "typo.csv", expect=2).stderr
    assert len(tunemq.results()) == 3


def test_other_columns_of_added_results_become_attributes(tunemq):
    tunemq.run(bowl(trials=1))
    tunemq.write("more.csv", "x,loss,accuracy,Remarks\n0.25,1,0.9,by hand\n0.5,,,\n")

    assert "Remarks, accuracy" in tunemq("add", "--points", "more.csv").stderr

    result, to_run = tunemq.results()[1:]
    assert result["attrs"] == {"accuracy": 0.9, "Remarks": "by hand"}
    assert column([result, to_run], "params") == [{"x": 0.25}, {"x": 0.5}]
    tunemq.write("more.csv", "x,y\n0.25,1\n")
    assert "more.csv:2: y" in tunemq("add", "--points", "more.csv", expect=2).stderr


def test_the_amendment_in_a_hint_keeps_the_parameters_condition(tunemq):
    space = {"kind": ["a"], "x": {"uniform": [2, 3], "step": 0.1, "when": {"kind": "a"}}}
    tunemq.run(grid(0, params=space, trials=None))
    [hint] = [hint for hint in tunemq.json("status")["hints"] if "edge of x" in hint]

    tunemq("run", "spec.yaml", *shlex.split(hint[hint.index("--amend") :]))

    [change] = tunemq.json("status")["revisions"][-1]["changes"]
    assert change.endswith("is now {uniform: [1.0, 3.0], step: 0.1, when: {kind: 'a'}}")


def test_the_flags_in_a_hint_add_trials_and_undo_no_earlier_change(tunemq):
    space = {"x": {"uniform": [2, 3]}, "y": [1, 2], "kind": ["a"], "sizes": [1, 2]}
    tunemq.run(bowl(params=space, search="gp", seed=1, trials=10, concurrency=1))
    changes = [
        "y=choice(1,2,3)",
        """kind=["a", "it's, 1", "2"]""",
        "sizes={value: [8, 16]}",
        "new=3",
    ]
    tunemq("run", "spec.yaml", "--amend", *(f"-p{change}" for change in changes), "--trials", 12)
    [hint] = [hint for hint in tunemq.json("status")["hints"] if "edge of x" in hint]

    tunemq("run", "spec.yaml", "--trials", 12, *shlex.split(hint[hint.index("--amend") :]))

    assert len(tunemq.results()) == 24
    assert tunemq.json("best")["params"]["x"] < 2
    [change] = tunemq.json("status")["revisions"][-1]["changes"]
    assert change.startswith("params.x")


def test_the_csv_of_results_can_be_run_again_or_added(tunemq):
    attach = """echo '{"attrs": {"note": "n"}}' >&3; read -r answer <&3\n"""
    space = {"x": [0.1, 0.5], "started": ["soon"]}
    first = tunemq.run(grid(0, params=space, script=attach + BOWL))
    tunemq.write("first.csv", tunemq("results", "--format", "csv").stdout)
    tunemq.write("sets.csv", tunemq("results", "--by-set", "--format", "csv").stdout)

    for name in ("first", "sets"):
        tunemq("run", "spec.yaml", "--name", name, "--points", f"{name}.csv")
        assert column(tunemq.results(name), "params") == column(first, "params")

    tunemq("add", "first", "--points", "first.csv")
    copies = tunemq.results("first")[2:]
    for key in ("state", "params", "score"):
        assert column(copies, key) == column(first, key)
