"""The files that outlast an attempt: the trial's folder, and the checkpoint that scored."""

import signal

import pytest
from processes import wait_until
from trials import bowl, column, jobs, report

# Counts its attempts in its own folder. The first one then does whatever is appended.
COUNTS = """
    cd "$TUNEMQ_TRIAL_DIR"; mkdir -p nested; echo "${RANK:-0}" >> nested/attempts
    echo "loss=$(wc -l < nested/attempts)"
    if [ "$TUNEMQ_ATTEMPT" != 1 ]; then exit; fi
"""
WAITS = COUNTS + 'touch "$TUNEMQ_WORKDIR/ready"; sleep 600'


@pytest.mark.parametrize(("keep_dir", "attempts_seen"), [(True, 2), (False, 1)])
def test_a_retry_finds_the_folder_only_with_keep_dir(tunemq, keep_dir, attempts_seen):
    trials = tunemq.run(jobs(COUNTS + "exit 1", 2, minimize="loss", retries=1, keep_dir=keep_dir))

    assert column(trials, "score") == [attempts_seen] * 2


def test_the_folder_is_there_after_ctrl_c(tunemq):
    tunemq.write("spec.yaml", jobs(WAITS, 1, minimize="loss", keep_dir=True))
    run = tunemq.start("run", "spec.yaml")
    wait_until((tunemq.path / "ready").exists, "the trial")
    run.signal(signal.SIGINT)
    run.wait(None)

    tunemq("run", "spec.yaml")
    assert column(tunemq.results(), "score") == [2]


def test_the_folder_moves_to_another_agent(tunemq):
    first = tunemq.run_on_agent(jobs(WAITS, 1, minimize="loss", keep_dir=True))
    wait_until((tunemq.path / "ready").exists, "the trial")
    first.stop()
    tunemq.agent("b")
    tunemq.wait_for_trials("completed")

    assert column(tunemq.results(), "score") == [2]


def test_a_kept_folder_keeps_its_path_after_ctrl_c(tunemq):
    script = 'echo "$TUNEMQ_TRIAL_DIR" >> paths\n' + WAITS
    tunemq.write("spec.yaml", jobs(script, 1, minimize="loss", keep_dir=True))
    own_agents = {"TMPDIR": str(tunemq.folder("tmp"))}
    run = tunemq.start("run", "spec.yaml", env=own_agents)
    wait_until((tunemq.path / "ready").exists, "the trial")
    run.signal(signal.SIGINT)
    run.wait(None)
    tunemq("run", "spec.yaml", env=own_agents)

    first, second = (tunemq.path / "paths").read_text().splitlines()
    assert first == second


@pytest.mark.parametrize("label", ["epoch=$epoch", "epoch=$((epoch + 1))", ""])
@pytest.mark.parametrize(
    "stopping",
    [
        {"method": "hyperband", "max_step": 8, "reduction": 2},
        {"method": "pbt", "min_step": 2, "max_step": 8, "population": 4},
    ],
)
def test_steps_go_on_from_a_kept_folder_however_they_are_counted(tunemq, label, stopping):
    script = f"""
        cd "$TUNEMQ_TRIAL_DIR"; epoch=$(cat trained || echo 0)
        while [ "$epoch" -lt "$TUNEMQ_BUDGET" ]; do
          echo $((epoch + 1)) > trained
          echo "{label} loss=$PARAM_x trained=$((epoch + 1))"
          epoch=$((epoch + 1))
        done
    """
    spec = {"script": script, "params": {"x": {"uniform": [0, 1]}}, "minimize": "loss", "seed": 1}
    spec |= {"metrics": ["trained"], "keep_dir": True, "early_stopping": stopping}
    trials = tunemq.run(spec | ({"trials": 8} if stopping["method"] == "hyperband" else {}))

    assert column(trials, "step") == [trial["metrics"]["trained"] for trial in trials]
    assert {trial["step"] for trial in trials if trial["state"] == "completed"} == {8}


@pytest.mark.parametrize(
    ("first", "second", "step"),
    [
        ("echo lr=1; echo loss=1; echo lr=1", "echo lr=1; echo loss=1", 2),
        ("echo step=0 lr=1; echo epoch=1 loss=1", "echo epoch=2 loss=1", 2),
        ("echo epoch=0 lr=1; echo epoch=1 lr=1", "echo epoch=2 loss=1", 3),
        (r"printf 'epoch,loss\n0,1\n1,1\n' > 1.csv", r"printf 'epoch,loss\n2,1\n' > 2.csv", 3),
    ],
)
def test_a_retry_goes_on_from_the_step_of_the_last_score(tunemq, first, second, step):
    script = f"""
        cd "$TUNEMQ_TRIAL_DIR"; touch model
        if [ "$TUNEMQ_ATTEMPT" = 1 ]; then {first}; exit 1; fi
        {second}
    """
    keys = {"metrics_file": "{trial_dir}/*.csv"} if "csv" in first else {"metrics": ["lr"]}
    trials = tunemq.run(jobs(script, 1, minimize="loss", keep_dir=True, retries=1, **keys))

    assert column(trials, "step") == [step]


def test_an_empty_kept_folder_keeps_its_path_too(tunemq):
    script = 'echo "$TUNEMQ_TRIAL_DIR" >> paths; [ "$TUNEMQ_ATTEMPT" = 3 ]'
    tunemq.run(jobs(script, 1, keep_dir=True, retries=2))

    assert len(set((tunemq.path / "paths").read_text().splitlines())) == 1


def test_counted_steps_that_overrun_a_pause_get_a_hint(tunemq):
    script = 'touch "$TUNEMQ_TRIAL_DIR/model"; seq 4 | sed "s/.*/loss=$PARAM_x/"'
    stopping = {"method": "hyperband", "max_step": 4, "reduction": 2}
    tunemq.run(bowl(script=script, trials=4, keep_dir=True, early_stopping=stopping))

    assert any("trained on past its pause" in hint for hint in tunemq.json("status")["hints"])


def test_a_folder_that_an_attempt_empties_stays_empty(tunemq):
    script = """
        cd "$TUNEMQ_TRIAL_DIR"
        case $TUNEMQ_ATTEMPT in
          1) touch corrupt; exit 1;;
          2) rm corrupt; exit 1;;
        esac
        echo "loss=$(ls | wc -l)"
    """
    trials = tunemq.run(jobs(script, 1, minimize="loss", retries=2, keep_dir=True))

    assert [(trial["score"], trial["attempts"]) for trial in trials] == [(0, 3)]


def test_the_checkpoint_that_scored_is_sent_however_late(tunemq):
    broker = tunemq.broker(redis=tunemq.redis())
    script = f"""
        touch ready; while [ ! -e gate ]; do sleep 0.05; done
        mkdir saved; step=0
        for loss in 0.5 0.3 0.1 0.4 0.6 0.9; do
          step=$((step + 1)); echo $loss > saved/model; {report("$step", "$loss", "saved")}
        done
        touch finished
    """
    tunemq.write("spec.yaml", jobs(script, 1, minimize="loss", score="best", ship=False))
    tunemq.run_through_outage(broker)

    tunemq("pull", "spec", 0, "out", "--checkpoint")
    assert (tunemq.path / "out/model").read_text() == "0.1\n"
