"""What a release stored opens whole today, and goes on."""

import signal

import pytest
from processes import wait_until
from trials import report, states

# It saves a checkpoint at each step. Trial 5 waits before its first report while `hold` exists.
TRAIN = f"""
step=0 verdict=continue saved=$TUNEMQ_TRIAL_DIR/saved
[ -z "$TUNEMQ_CHECKPOINT" ] || step=$(cat "$TUNEMQ_CHECKPOINT/step")
mkdir "$saved"
echo "from step $step"
while [ "$verdict" = continue ] && [ "$step" -lt 9 ]; do
  step=$((step + 1))
  echo "$step" > "$saved/step"
  [ "$TUNEMQ_TRIAL" != 5 ] || while [ -e hold ]; do touch held; sleep 0.05; done
  {report("$step", "$PARAM_x", "$saved")}
done
"""
SEARCH = {
    "script": TRAIN,
    "minimize": "loss",
    "seed": 1,
    "params": {
        "x": {"uniform": [0, 1]},
        "kind": ["a", "b"],
        "depth": {"int": [1, 4], "when": {"kind": "b"}},
    },
}
STOPPING = {
    "none": {"trials": 12},
    "asha": {"trials": 12, "early_stopping": "asha"},
    "median": {"trials": 12, "early_stopping": {"method": "median", "min_step": "auto"}},
    "hyperband": {"trials": 17, "early_stopping": {"method": "hyperband", "max_step": 9}},
    "pbt": {"early_stopping": {"method": "pbt", "min_step": 3, "max_step": 9, "population": 6}},
}


def assert_same_records(then, now):
    """Later builds may add fields, and word a reason otherwise."""
    for old, new in zip(then, now, strict=True):
        kept = old.keys() - {"reason"}
        assert {key: new[key] for key in kept} == {key: old[key] for key in kept}


def interrupt_a_search(tunemq, release, stopping):
    """Returns the records as the release reads them."""
    tunemq.write("search.yaml", SEARCH | STOPPING[stopping])
    hold = tunemq.write("hold", "")
    run = release.start("run", "search.yaml", "--cpus", 1)
    wait_until((tunemq.path / "held").exists, "trial 5")
    run.signal(signal.SIGINT)
    run.wait(expect=130)
    hold.unlink()
    return release.json("results")


def assert_went_on(before, after):
    assert set(states(after)) <= {"completed", "pruned"}
    assert len(after) >= 6
    ended = [one for one in before if one["state"] in ("completed", "pruned")]
    assert_same_records(ended, [after[one["trial"]] for one in ended])


@pytest.mark.parametrize("stopping", STOPPING)
def test_an_interrupted_search_opens_whole_and_goes_on(tunemq, release, today, stopping):
    before = interrupt_a_search(tunemq, release, stopping)
    method = release.json("status")["search"]
    log = release("logs", "search", 0).stdout

    assert_same_records(before, today.json("results"))
    assert today("logs", "search", 0).stdout == log
    today("run", "search.yaml")
    assert_went_on(before, today.json("results"))
    assert today.json("status")["search"] == method


def test_a_stored_search_can_be_amended(tunemq, release, today):
    before = interrupt_a_search(tunemq, release, "asha")

    today("run", "search.yaml", "--amend", "-p", "x=uniform(-2,-1)", "--cpus", 1)
    after = today.json("results")
    # Trial 5 had no report yet, and is cancelled for lying outside the new range.
    later = [one for one in after[6:] if one["state"] != "cancelled"]
    assert_went_on(before, after[:5] + later)
    assert {(one["revision"], one["params"]["x"] < 0) for one in later} == {(2, True)}


def test_an_export_imports_whole_and_goes_on(tunemq, release, today):
    before = interrupt_a_search(tunemq, release, "hyperband")
    release("export", "search", "-o", "search.tar.zst")

    today("import", "search.tar.zst", "--dir", "other")
    assert_same_records(before, today.json("results", "--dir", "other"))
    today("pull", "search", 0, "out", "--checkpoint", "--dir", "other")
    assert (tunemq.path / "out/step").read_text() == f"{before[0]['step']}\n"
    today("run", "search.yaml", "--dir", "other")
    assert_went_on(before, today.json("results", "--dir", "other"))


def test_a_batch_of_points_runs_only_its_failed_job_again(tunemq, release, today):
    tunemq.write("jobs.csv", "id,rate\n007,0.10\n8,1e-3\n")
    job = ["--", "sh", "-c", 'echo ran >> "runs-$0"; [ "$0" != 8 ] || [ -e mended ]', "{id}"]
    release("run", "--name", "jobs", "--points", "jobs.csv", *job, expect=1)
    tunemq.write("mended", "")

    run = today("run", "--name", "jobs", "--points", "jobs.csv", "--retry-failed", *job)
    keeps_spelling = release.version() != "0.1.0"
    assert keeps_spelling or "id: 007 is the number 7 in the stored trials" in run.stderr
    assert states(today.json("results")) == {"completed": 2}
    runs = {file.name: file.read_text().count("ran") for file in tunemq.path.glob("runs-*")}
    assert runs == {"runs-007" if keeps_spelling else "runs-7": 1, "runs-8": 2}


def test_a_stored_function_is_restored_with_its_values_and_runs_more_trials(release, today):
    release.python("""
        import tunemq

        def train(params):
            tunemq.report(step=1, y=params["x"], checkpoint={"x": params["x"]})
            return {"y": params["x"], "model": params["kind"]}

        space = {"x": tunemq.uniform(0, 1), "kind": tunemq.choice({"pair": (1, 2)})}
        tunemq.Tuner(train, space, minimize="y", trials=3).fit()
    """)
    restored = today.python("""
        import tunemq

        for trial in tunemq.Tuner.restore("train", trials=5).fit():
            print(trial.value["model"], trial.load_checkpoint() == {"x": trial.score})
    """)

    assert restored.stdout == "(1, 2) True\n" * 5
