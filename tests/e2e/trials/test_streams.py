"""A trial's stdout and stderr: how they are read, logged and shown."""

import signal

import pytest
from processes import wait_until
from trials import PYTHON, column, jobs, report, wait_for_file

INTERLEAVED = """
    import sys

    sys.stderr.write("loading data...")
    print("loss=0.25")
    sys.stderr.write(" done\\n")
"""


@pytest.mark.parametrize("keys", [{}, {"preload": ["json"]}], ids=["fresh", "forked"])
def test_a_line_does_not_join_the_other_streams_unfinished_one(tunemq, keys):
    tunemq.write("train.py", INTERLEAVED)
    spec = {"command": [PYTHON, "train.py"], "params": {"n": [0, 1]}, "minimize": "loss"}
    trials = tunemq.run(spec | keys, "--cpus", 1)

    assert column(trials, "score") == [0.25, 0.25]
    assert sorted(tunemq("logs", 1).stdout.splitlines()) == ["loading data... done", "loss=0.25"]


@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1)])
def test_an_agent_that_lags_reads_the_stream_that_was_written_first(tunemq, first, second):
    script = f"""
        touch ready; {wait_for_file("gate")}
        echo loss=2 >&{first}; echo loss=1 >&{second}; touch printed
    """
    agent = tunemq.run_on_agent(jobs(script, 1, minimize="loss"))
    wait_until((tunemq.path / "ready").exists, "the trial")
    agent.signal(signal.SIGSTOP)
    (tunemq.path / "gate").touch()
    wait_until((tunemq.path / "printed").exists, "both lines")
    agent.signal(signal.SIGCONT)
    tunemq.wait_for_trials("completed")

    assert column(tunemq.results(), "score") == [1]
    assert tunemq("logs", 0).stdout == "loss=2\nloss=1\n"


def test_lines_keep_their_order_across_reports(tunemq):
    script = f"for n in $(seq 50); do echo $n >&$((n % 2 + 1)); {report('$n', 1)}; done"
    tunemq.run(jobs(script, 1, minimize="loss"))

    assert tunemq("logs", 0).stdout.split() == [str(n) for n in range(1, 51)]


def test_an_agent_shows_both_streams_after_the_trials_number(tunemq):
    script = r"echo out $PARAM_n; printf 'error \033[1m%s' $PARAM_n >&2"
    agent = tunemq.run_on_agent(jobs(script, 2), "--show-output")
    tunemq.wait_for_trials("completed", 2)
    agent.stop()

    shown = sorted(agent.stdout.splitlines())
    assert shown == ["[0] error 0", "[0] out 0", "[1] error 1", "[1] out 1"]
