"""`tunemq try`, and the commands that are printed as "run it again"."""

import json
import signal

import pytest
from processes import wait_until
from terminal import Terminal
from trials import PYTHON, bowl, jobs, report, wait_for_file
from workspace import BINARY, ROOT


def tried(tunemq, spec, *flags, expect=0):
    """The record with which `try --json` ends."""
    tunemq.write("spec.yaml", spec)
    return json.loads(tunemq("try", "spec.yaml", "--json", *flags, expect=expect).stdout)


def run_again(tunemq, printed, expect=0):
    """Types the printed command into a shell, in another folder and with no TUNEMQ_BROKER."""
    command = printed.partition(" again:\n")[2].splitlines()[0]
    options = {"cwd": tunemq.folder("elsewhere"), "env": {"TUNEMQ_BROKER": ""}}
    return tunemq.spawn("sh", "-c", command, **options).wait(expect)


def test_ends_with_each_report_and_its_line_and_stores_nothing(tunemq):
    script = "echo starting; echo 'epoch=1 loss=0.5 (warm)'; echo 'epoch=2 loss=0.25'"
    spec = tunemq.write(
        "spec.yaml", jobs(script + '; touch "$TUNEMQ_TRIAL_DIR/m"', 2, minimize="loss")
    )
    temporary = tunemq.folder("temporary")
    done = tunemq("try", "spec.yaml", env={"TMPDIR": str(temporary)})

    assert done.stdout == "starting\nepoch=1 loss=0.5 (warm)\nepoch=2 loss=0.25\n"
    *_, first, second, last = (" ".join(line.split()) for line in done.stderr.splitlines())
    assert first == "step 1 loss=0.5 from the line: epoch=1 loss=0.5 (warm)"
    assert second == "step 2 loss=0.25 from the line: epoch=2 loss=0.25"
    assert last.startswith("Trial 0 completed")
    assert last.endswith("loss=0.25")
    assert "--trial-dir DIR keeps them" in done.stderr
    assert [*tunemq.path.iterdir(), *temporary.iterdir()] == [spec]
    assert tunemq.living() == {}


def test_a_debugger_has_the_terminal_and_ctrl_c_goes_to_it(tunemq):
    tunemq.write("train.py", "loss = 5\nbreakpoint()\nprint(f'loss={loss}')\n")
    terminal = Terminal(tunemq, "try", "--minimize", "loss", "--", PYTHON, "train.py")
    wait_until(lambda: "-> " in terminal.screen(), "the debugger")
    terminal.type(b"p 'ready' * 2\n")
    wait_until(lambda: "readyready" in terminal.screen(), "its answer")
    wait_until(lambda: terminal.unfinished_line() == "(Pdb) ", "its prompt")
    terminal.type(b"\x03")
    wait_until(lambda: "KeyboardInterrupt" in terminal.screen(), "the interrupt")
    terminal.type(b"!loss += 2\ncontinue\n")

    assert terminal.finish().endswith(": loss=7")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_trial_with_all_that_it_started(tunemq, number):
    script = f"setsid sleep 600 & echo loss=3; {wait_for_file('never')}"
    running = tunemq.start("try", tunemq.write("spec.yaml", jobs(script, 1, minimize="loss")))
    wait_until(lambda: "loss=3" in running.stdout, "the output")
    running.signal(number)

    assert "Trial 0 was interrupted" in running.wait(128 + number).stderr
    assert tunemq.living() == {}


def test_answers_the_report_socket_up_to_the_budget_and_scores_the_best(tunemq):
    steps = [
        report(step, loss) + "; echo $verdict >> answers" for step, loss in [(1, 4), (2, 1), (3, 9)]
    ]
    stopping = {"method": "asha", "max_step": 3}
    record = tried(tunemq, bowl(script="\n".join(steps), score="best", early_stopping=stopping))

    assert (tunemq.path / "answers").read_text().split() == ["continue", "continue", "stop"]
    assert (record["score"], record["step"]) == (1, 2)
    assert [(read["step"], read["source"]) for read in record["reports"]] == [
        (step, "socket") for step in (1, 2, 3)
    ]


def test_runs_setup_and_gives_config_and_metrics_file(tunemq):
    tunemq.write("base.json", {"loss": 0})
    spec = {
        "setup": "cp /bin/cp copy; echo loss=99",
        "command": "./copy {config} {trial_dir}/metrics.json",
        "config": "base.json",
        "metrics_file": "{trial_dir}/metrics.json",
        "minimize": "loss",
        "params": {"loss": [0.125], "typo": [1]},
    }
    record = tried(tunemq, spec, "--trial-dir", "kept")

    assert [(read["metrics"], read["source"]) for read in record["reports"]] == [
        ({"loss": 0.125}, "metrics_file")
    ]
    assert "typo" in record["hints"][0]
    assert (tunemq.path / "kept/metrics.json").exists()
    assert "not empty" in tunemq("try", "spec.yaml", "--trial-dir", "kept", expect=2).stderr


@pytest.mark.parametrize(
    ("keys", "kind", "words"),
    [
        ({"script": "echo accuracy=1"}, "no_score", "it reported accuracy"),
        ({"script": "echo loss=nan"}, "diverged", "nan"),
        ({"script": "echo loss=1; exit 3"}, "exit", "3"),
        ({"script": "echo nonsense >&3; sleep 600"}, "exit", "nonsense"),
        ({"script": report(1, 1, "absent")}, "exit", "absent"),
        ({"command": "./absent"}, "launch", "./absent"),
        ({"script": "echo loss=1", "setup": "exit 4"}, "launch", "setup failed"),
    ],
)
def test_fails_as_the_trial_would(tunemq, keys, kind, words):
    record = tried(tunemq, {"minimize": "loss"} | keys, expect=1)

    assert (record["state"], record["error"]["kind"]) == ("failed", kind)
    assert words in record["error"]["message"]


def test_fails_for_a_step_past_the_limit(tunemq):
    record = tried(tunemq, bowl(script="echo step=1798212399042490 loss=1"), expect=1)
    assert "a step may be" in record["error"]["message"]


def test_gives_a_stored_trial_its_own_labels_after_the_points_have_changed(tunemq):
    flags = ["--name", "ids", "--points", tunemq.write("ids.csv", "id\n007\n008\n")]
    tunemq("run", *flags, "--", "echo", "{id}")
    tunemq.write("ids.csv", "id\n008\n009\n")

    assert tunemq("try", "--trial", 0, *flags, "--", "echo", "{id}").stdout == "007\n"


def test_starts_every_worker_and_ends_them_when_one_fails(tunemq):
    script = f'[ "$RANK/$WORLD_SIZE" = 0/2 ] || exit 7; {wait_for_file("never")}'
    record = tried(tunemq, {"script": script, "workers": 2}, "--cpus", 2, expect=1)

    assert "7" in record["error"]["message"]
    assert "--cpus" in tunemq("try", "spec.yaml", "--cpus", 1, expect=2).stderr


def test_repeats_a_stored_trial_and_leaves_the_experiment_as_it_was(tunemq):
    spec = bowl(trials=4, search="random", seed=None)
    assert (
        "no experiment 'spec' is stored"
        in tunemq("try", tunemq.write("spec.yaml", spec), "--trial", 2).stderr
    )
    assert not (tunemq.path / ".tunemq").exists()
    trials = tunemq.run(spec)
    status = tunemq.json("status")

    same = ["trial", "params", "seed", "score"]
    for words in (["spec.yaml"], ["spec"], ["--name", "spec"], []):
        record = tunemq.json("try", *words, "--trial", 2)
        assert [record[key] for key in same] == [trials[2][key] for key in same]
    assert tunemq.json("try", "--trial", "best")["params"] == status["best"]["params"]
    assert "no trial 9" in tunemq("try", "spec.yaml", "--trial", 9, expect=2).stderr
    assert "--set" in tunemq("try", "--trial", 2, "-p", "x=1", expect=2).stderr
    assert tunemq.json("status") == status


def test_run_it_again_leaves_the_users_file_alone(tunemq):
    ini = tunemq.write("sim.ini", "loss=X\n")
    script = 'sed "s/X/$PARAM_n/" "$TUNEMQ_WORKDIR/sim.ini" > sim.ini; cat sim.ini'
    tunemq.write("sim.yaml", jobs(script, 2, maximize="loss", isolate_cwd=True))

    assert run_again(tunemq, tunemq("run", "sim.yaml").stdout).stdout == "loss=1\n"
    assert ini.read_text() == "loss=X\n"


def test_run_it_again_gives_nested_parameters_and_env_without_showing_env(tunemq):
    spec = {
        "command": ["sh", "-c", 'cat "$0"; echo $TOKEN $OMP_NUM_THREADS; exit 1', "{params_file}"],
        "params": {"opt.lr": [0.5]},
        "arguments": {"nested": ["opt"]},
        "env": {"TOKEN": "hunter2"},
    }
    tunemq.run(spec, expect=1)
    printed = tunemq("errors").stdout

    assert "hunter2" not in printed.partition(" again:\n")[2]
    assert run_again(tunemq, printed, 1).stdout == '{"opt":{"lr":0.5}}\nhunter2 1\n'


def test_run_it_again_runs_the_code_that_a_fleet_ran(tunemq):
    tunemq.broker()
    tunemq.agent("one")
    tunemq.write("job.sh", "echo loss=$PARAM_n; touch left-behind")
    spec = tunemq.write("spec.yaml", jobs("sh job.sh", 2, maximize="loss"))
    printed = tunemq("submit", spec, "--wait").stdout
    tunemq.write("job.sh", "echo loss=100")

    assert run_again(tunemq, printed).stdout == "loss=1\n"
    assert not (tunemq.path / "left-behind").exists()


def test_run_it_again_keeps_a_strict_trial_in_its_sandbox(tunemq):
    spec = {"script": "touch planted || echo loss=1", "minimize": "loss", "sandbox": "strict"}
    tunemq.run(spec)

    assert run_again(tunemq, tunemq("best").stdout).stdout == "loss=1\n"
    assert not (tunemq.path / "planted").exists()


def test_run_it_again_calls_a_function(tunemq):
    tunemq.env["PYTHONPATH"] = str(ROOT / "client/python")
    source = """
        import tunemq

        def train(params):
            print("training with", params["x"])
            return params["x"] / 4

        tunemq.Tuner(train, {"x": [1, 2]}, maximize="gain").fit()
    """
    tunemq.spawn(PYTHON, tunemq.write("tune.py", source), env={"TUNEMQ_BINARY": str(BINARY)}).wait()
    again = run_again(tunemq, tunemq("best").stdout)

    assert again.stdout == "training with 2\n"
    assert again.stderr.endswith(": gain=0.5\n")
