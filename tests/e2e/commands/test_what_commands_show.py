"""Hints, live output, checkpoints and versions as the commands give them, and what they hide."""

import json
import re
import signal

import pytest
from dashboard import Dashboard
from processes import wait_until
from trials import bowl, jobs, report, wait_for_file
from workspace import BINARY, ROOT


def hints_in(text):
    return [line.removeprefix("Hint: ") for line in text.splitlines() if line.startswith("Hint:")]


def test_run_prints_a_hint_once_while_there_is_time_to_act(tunemq):
    script = f'[ "$TUNEMQ_TRIAL" != 12 ] || {wait_for_file("go")}; echo loss=0.5'
    spec = bowl(script=script, trials=20, concurrency=1, search="random")
    run = tunemq.start("run", "--quiet", tunemq.write("spec.yaml", spec))
    wait_until(lambda: hints_in(run.stderr), "the hint")
    (tunemq.path / "go").touch()

    assert len(hints_in(run.wait().stderr)) == 1
    (hint,) = tunemq.json("status")["hints"]
    assert hints_in(tunemq("status").stdout) == [hint]


def test_shows_output_live_after_each_trials_number(tunemq):
    script = f"echo early; {wait_for_file('go')}; echo late $PARAM_n >&2; printf last"
    spec = tunemq.write("spec.yaml", jobs(script, 2))
    run = tunemq.start("run", spec, "--show-output", "--cpus", 2)
    wait_until(lambda: sorted(run.stdout.splitlines()) == ["[0] early", "[1] early"], "the lines")
    (tunemq.path / "go").touch()

    assert sorted(run.wait().stdout.splitlines()) == [
        f"[{n}] {text}" for n in range(2) for text in ("early", "last", f"late {n}")
    ]


def test_after_ctrl_c_status_says_that_nothing_runs(tunemq):
    script = f'[ "$PARAM_n" -lt 2 ] || {wait_for_file("never")}'
    run = tunemq.start("run", tunemq.write("spec.yaml", jobs(script, 9, concurrency=1)))
    tunemq.wait_for_trials("completed", 2)
    run.signal(signal.SIGINT)
    run.wait(128 + signal.SIGINT)

    shown = tunemq("status").stdout
    assert re.search(r"^State +unfinished, and nothing runs now", shown, re.MULTILINE)
    assert " left" not in shown
    assert "running" not in shown


def test_pull_gives_the_checkpoint_that_scored_or_that_of_any_kept_step(tunemq):
    def save(step, loss):
        return f"mkdir -p saved; echo {loss} > saved/loss; {report(step, loss, 'saved')}"

    script = "\n".join(save(step, loss) for step, loss in enumerate([0.5, 0.1, 0.4, 0.9], 1))
    tunemq.run({"script": script, "minimize": "loss", "score": "best"})

    assert "at step 2" in tunemq("pull", "best", "scored", "--checkpoint").stderr
    tunemq("pull", 0, "latest", "--step", 4)
    assert (tunemq.path / "scored/loss").read_text() == "0.1\n"
    assert (tunemq.path / "latest/loss").read_text() == "0.9\n"
    assert "kept steps: 2, 4" in tunemq("pull", 0, "gone", "--step", 3, expect=2).stderr


def test_agents_are_listed_with_their_version(tunemq):
    tunemq.broker()
    tunemq.agent("one")
    tunemq.wait_for_agents(1)
    version = tunemq("--version").stdout.split()[1]

    assert tunemq.json("agents")[0]["version"] == version
    assert version in tunemq("agents").stdout.splitlines()[1].split()


def test_nothing_that_is_shown_holds_a_value_of_env(tunemq):
    spec = jobs('echo loss=1; [ "$PARAM_n" = 0 ]', 2, minimize="loss", env={"TOKEN": "hunter2"})
    commands = [["run", tunemq.write("spec.yaml", spec)], ["update", "--trials", 2]]
    commands += [["report", "-o", "-"], ["try", "--trial", "best"]]
    for name in ("best", "errors", "status", "list", "results", "watch"):
        commands += [[name], [name, "--json"]]
    for words in commands:
        done = tunemq(*words)
        assert "hunter2" not in done.stdout + done.stderr, words

    ui = Dashboard(tunemq)
    for path in ("", "/spec", "/events", "/errors", "/trials/0", "/trials?details=1"):
        reply = ui.get("/api/experiments/spec" + path)
        assert (reply.status, "hunter2" in reply.text) == (200, False), path
    first_event = json.loads(tunemq("watch", "--json").stdout.splitlines()[0])
    assert first_event["spec"]["env"] == {"TOKEN": "(hidden)"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tr", ["try"]),
        ("try --trial", ["--trial", "--trial-dir", "--trials"]),
        ("run --show", ["--show-output"]),
        ("run --enc", ["--encoding"]),
        ("pull --st", ["--state", "--step"]),
        ("prun", ["prune"]),
    ],
)
def test_bash_completes_commands_and_flags(tunemq, line, expected):
    script = """
        source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _tunemq "$1"; echo "${COMPREPLY[@]}"
    """
    file = ROOT / "packaging/completions/tunemq.bash"
    done = tunemq.spawn("bash", "-c", script, file, BINARY, *line.split()).wait()

    assert sorted(done.stdout.split()) == expected
