"""What the commands print: on a terminal, in a pipe, and into a spreadsheet."""

import csv
import io
import re
import subprocess

from processes import wait_until
from terminal import Terminal
from trials import BOWL, PYTHON, bowl, column, jobs, wait_for_file


def held_at_trial_3(tunemq):
    hold = f'[ "$TUNEMQ_TRIAL" != 3 ] || {{ echo step=2 loss=7; {wait_for_file("go")}; }}\n'
    space = {"x": {"uniform": [0, 1]}, "long": ["\x1b]0;title\x07" + "y" * 80]}
    tunemq.write("bowl.yaml", bowl(script=hold + BOWL, params=space, trials=6, concurrency=1))
    terminal = Terminal(tunemq, "run", "bowl.yaml")
    wait_until(lambda: "trial 3  step 2  loss=7" in terminal.screen(), "the running trial")
    return terminal


def test_a_terminal_shows_progress_and_keeps_only_the_result(tunemq):
    terminal = held_at_trial_3(tunemq)

    live = terminal.screen()[terminal.screen().index("█") :]
    assert re.match(r"█{12}░{12} 3/6 trials  \w+, about \w+ left\n", live)
    assert "Best so far is trial" in live
    assert max(map(len, live.splitlines())) < Terminal.COLUMNS
    tunemq.write("go", "")
    final = terminal.finish()
    assert "Best: trial" in final
    assert "█" not in final
    assert "\x07" not in final


def test_ctrl_c_on_a_terminal_says_how_to_resume(tunemq):
    terminal = held_at_trial_3(tunemq)
    terminal.type(b"\x03")

    final = terminal.finish(expect=130)
    assert "Interrupted at 3/6 trials. To resume, run the same command." in final
    assert "█" not in final
    assert tunemq.living() == {}


def test_a_pipe_gets_a_few_plain_lines_and_each_hint_once(tunemq):
    tunemq.write("bowl.yaml", bowl(trials=40, search="random", concurrency=1))
    run = tunemq("run", "bowl.yaml", "--cpus", 64)

    lines = run.stderr.splitlines()
    assert lines[0] == "Starting bowl: 40 trials, random search"
    assert sum(line.startswith("Hint:") and "concurrency" in line for line in lines) == 1
    assert len(lines) <= 8
    assert not re.search("[\x1b\r]", run.stderr)


HOSTILE = ["=1+1", "+1", "-x", " @SUM(A1)", "a b; touch x", "$(id)", 'q"r,\ns', "\x1b[2J\x9b\u202e"]


def test_users_text_stays_text_everywhere(tunemq):
    script = """printf '\\033[31mred\\033[0m \\377 %s\\n' "$PARAM_t" >&2; echo loss=-1.5
                case $PARAM_t in *2J*) printf '%s\\n' "$PARAM_t" >&2; exit 1; esac"""
    spec = bowl(script=script, params={"t": HOSTILE}, search="grid", trial_name="{t}")
    tunemq.write("text.yaml", spec)
    commands = [["run", "text.yaml"], ["status"], ["list"], ["best"], ["errors"], ["watch"]]
    commands += [["logs", 7], ["errors", "--json"], ["watch", "--json"]]
    commands += [["results", "--format", form] for form in ("table", "csv", "json", "jsonl")]
    for command in commands:
        done = tunemq(*command)
        assert not re.search("[\x1b\x9b\u202e]", done.stdout + done.stderr), command

    assert [trial["params"]["t"] for trial in tunemq.results()] == HOSTILE
    assert tunemq("logs", 0).stdout == "red \\xff =1+1\nloss=-1.5\n"
    assert "\x1b" not in tunemq("status", "\x1b[2J", expect=2).stderr
    rows = list(csv.DictReader(io.StringIO(tunemq("results", "--format", "csv").stdout)))
    assert column(rows, "t")[:7] == ["'" + text for text in HOSTILE[:4]] + HOSTILE[4:7]
    assert rows[0]["score"] == "-1.5"


def test_every_format_has_the_same_trials(tunemq):
    space = {"x": [0.1, 0.3, 1.0], "state": ["wy"], "epochs": 3}
    tunemq.write("bowl.yaml", bowl(params=space, search="grid"))
    tunemq("run", "bowl.yaml")

    trials = tunemq.results()
    assert tunemq.json("results") == trials
    rows = list(csv.DictReader(io.StringIO(tunemq("results", "--format", "csv").stdout)))
    assert column(rows, "x") == ["0.1", "0.3", "1.0"]
    assert (rows[0]["state"], rows[0]["params.state"]) == ("completed", "wy")
    assert [float(row["score"]) for row in rows] == column(trials, "score")
    table = [line.split() for line in tunemq("results", "--top", 2).stdout.splitlines()]
    assert [row[:4] for row in table] == [
        ["trial", "state", "loss", "x"],
        ["1", "completed", "0", "0.3"],
        ["0", "completed", "0.04", "0.1"],
    ]
    assert "table, csv, json, jsonl" in tunemq("results", "--format", "xml", expect=2).stderr
    assert "no trial 9" in tunemq("logs", 9, expect=2).stderr


def test_a_live_trial_can_be_followed_and_inspected(tunemq):
    code = """
        import os, time
        def wait_for_go():
            print("first", flush=True)
            while not os.path.exists("go"):
                time.sleep(0.05)
        wait_for_go()
        print("last", end="")
    """
    tunemq.write("slow.py", code)
    run = tunemq.start("run", "-p", "n=1,2", "--concurrency", 1, "--", PYTHON, "slow.py")
    tunemq.wait_for_trials("running")
    follow = tunemq.start("logs", 0, "--follow")
    wait_until(lambda: follow.stdout == "first\n", "the first line")

    assert "wait_for_go" in tunemq("stack", 0).stdout
    assert "  trial 0  n=1" in tunemq("status").stdout
    tunemq.write("go", "")
    run.wait()
    assert follow.wait().stdout.endswith("last\n")
    assert column(tunemq.results(), "attempts") == [1, 1]


def test_logs_mark_each_retry_and_the_dropped_middle(tunemq):
    flood = "echo head; yes 0123456789012345678901234567890123456789 | head -c 60000000; echo tail"
    script = f'[ "$TUNEMQ_ATTEMPT" != 1 ] || {{ echo once; exit 1; }}; {flood}'
    tunemq.write("loud.yaml", jobs(script, 1, retries=1))
    tunemq("run", "loud.yaml")

    log = tunemq("logs", 0).stdout
    assert re.match(r"once\n\[tunemq: attempt 2 on .*\]\nhead\n", log)
    assert "dropped" in log
    assert log.endswith("tail\n")
    assert tunemq("logs", 0, "--attempt", 1).stdout == "once\n"
    closed = tunemq.start("logs", 0, stdout=subprocess.PIPE)
    closed.popen.stdout.close()
    assert closed.wait(141).stderr == ""


def test_the_help_of_every_command_has_examples(tunemq):
    listing = tunemq("--help").stdout.partition("Subcommands:")[2].partition("Examples:")[0]
    commands = re.findall(r"^  ([a-z]+)", listing, re.MULTILINE)

    assert {"run", "submit", "watch"} <= set(commands)
    assert tunemq("help", "run").stdout == tunemq("run", "--help").stdout
    assert "did you mean 'results'?" in tunemq("reslts", expect=2).stderr
    for command in commands:
        assert f"tunemq {command}" in tunemq(command, "--help").stdout.partition("Examples:")[2]


def test_a_table_fits_the_terminal_and_a_pipe_gets_all_of_it(tunemq):
    space = {"file": [f"data/{'deep/' * 6}take-{n}.wav" for n in (1, 2)]}
    space |= {name: [0.000012345] for name in ("alpha", "beta", "gamma")}
    tunemq.run(bowl(script="echo loss=0.000054321", params=space, search="grid"))

    lines = Terminal(tunemq, "results").finish().splitlines()

    assert max(map(len, lines)) <= Terminal.COLUMNS
    assert lines[1].split()[2] == "5.4321e-05"
    assert re.fullmatch(r"d.*\.\.\..*1\.wav", lines[1].split()[3])
    assert re.match("No room for: .*gamma", lines[3])
    assert "gamma" in tunemq("results").stdout
