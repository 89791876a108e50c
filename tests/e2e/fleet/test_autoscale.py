"""`tunemq autoscale`, with the test as the engine that starts agents."""

import pytest
from processes import wait_until
from trials import column, jobs, states

QUICKLY = ("--interval", "50ms", "--cooldown", "300ms")
RECORD = ("sh", "-c", "echo {agents} >> asked")


def asked(tunemq):
    """The numbers that the command was given so far."""
    file = tunemq.path / "asked"
    return [int(line) for line in file.read_text().split()] if file.exists() else []


def wait_until_asked(tunemq, count):
    wait_until(lambda: asked(tunemq)[-1:] == [count], f"the command for {count} agents")


def test_grows_with_the_queue_and_shrinks_to_zero_around_a_busy_agent(tunemq):
    tunemq.broker()
    tunemq.start("autoscale", "--max", 3, *QUICKLY, "--", *RECORD)
    wait_until_asked(tunemq, 0)
    script = f'while [ ! -e "{tunemq.path}/gate-$PARAM_n" ]; do sleep 0.05; done'
    tunemq("submit", tunemq.write("batch.json", jobs(script, 5)))

    wait_until_asked(tunemq, 1)
    agents = {"a": tunemq.agent("a", "--cpus", 1)}
    wait_until_asked(tunemq, 3)
    agents |= {name: tunemq.agent(name, "--cpus", 1) for name in "bc"}
    tunemq.wait_for_trials("running", 3)
    slow = next(trial for trial in tunemq.results() if trial["state"] == "running")
    busy = agents.pop(slow["agent"])
    for n in set(range(5)) - {slow["params"]["n"]}:
        tunemq.write(f"gate-{n}", "")

    wait_until_asked(tunemq, 1)
    for spare in agents.values():
        spare.wait()
    assert column(tunemq.json("agents"), "name") == [slow["agent"]]
    tunemq.write(f"gate-{slow['params']['n']}", "")
    wait_until_asked(tunemq, 0)
    busy.wait()

    assert states(tunemq.results()) == {"completed": 5}
    assert column(tunemq.results(), "attempts") == [1] * 5
    assert max(asked(tunemq)) == 3


def test_reports_a_command_that_fails_and_tries_it_again(tunemq):
    tunemq.broker()
    script = "[ -e mended ] || { echo no quota >&2; exit 7; }; echo {agents} >> asked"
    scaler = tunemq.start("autoscale", "--min", 2, "--max", 3, *QUICKLY, "--", "sh", "-c", script)

    wait_until(lambda: scaler.stderr.count("ended with exit status 7") >= 2, "two failures")
    tunemq.write("mended", "")

    wait_until_asked(tunemq, 2)
    assert "no quota" in scaler.stderr


def test_kills_a_command_that_hangs(tunemq):
    tunemq.broker()
    flags = ("--max", 1, "--timeout", "100ms", *QUICKLY)
    scaler = tunemq.start("autoscale", *flags, "--", "tail", "-f", "-n{agents}", "/dev/null")

    wait_until(lambda: scaler.stderr.count("was killed after") >= 2, "two timeouts")
    scaler.stop()


def test_outlasts_a_restart_of_the_broker(tunemq):
    broker = tunemq.broker()
    scaler = tunemq.start("autoscale", "--max", 3, *QUICKLY, "--", *RECORD)
    wait_until_asked(tunemq, 0)

    broker.stop()
    wait_until(lambda: "leaving the agents as they are" in scaler.stderr, "the warning")
    broker.start()
    tunemq("submit", tunemq.write("batch.json", jobs("true", 1)))

    wait_until_asked(tunemq, 1)


def test_refuses_a_key_that_could_not_drain(tunemq):
    keys = tunemq.folder("keys")
    tunemq("keygen", keys, "--client", "ann", "--role", "user")
    tunemq.broker("--keys", keys)

    refused = tunemq("autoscale", "--max", 1, "--key", keys / "ann.key", "--", *RECORD, expect=2)

    assert "role admin" in refused.stderr
    assert asked(tunemq) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-- echo {agents}", "Pass --max N"),
        ("--min 3 --max 2 -- echo {agents}", "got --min 3 --max 2"),
        ("--max 2", "give a command with {agents}"),
        ("--max 2 -- echo {agent}", "give a command with {agents}"),
        ("--max 2 -- no-such-engine {agents}", "no program 'no-such-engine'"),
        ("--max 2 --interval 0 -- echo {agents}", "--interval must be above 0"),
        ("--max 2 --cooldown soon -- echo {agents}", "--cooldown: "),
        ("--max 2 --label gpu -- echo {agents}", "--label takes KEY=VALUE"),
    ],
)
def test_refuses_bad_arguments(tunemq, words, message):
    assert message in tunemq("autoscale", *words.split(), expect=2).stderr
