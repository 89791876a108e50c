"""What a trial is given and what comes back from it, and the agent that sees to both."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from processes import free_port, wait_until
from trials import PYTHON, column, jobs, report, states, wait_for_file
from workspace import ROOT

DUMP = f"""{PYTHON} -c 'import json, os; json.dump(dict(os.environ), open("env", "w"))'"""


def environment(tunemq):
    return json.loads((tunemq.path / "env").read_text())


def submit(tunemq, name, spec, expect=0):
    tunemq.write(f"{name}.yaml", spec)
    tunemq("submit", f"{name}.yaml", "--wait", expect=expect)
    return tunemq.results(name)


def test_parameters_arrive_as_variables_and_secrets_do_not(tunemq):
    params = {"opt.lr": 1.0, "text": "$(id); a b", "sizes": {"value": [1, 2]}}
    spec = {"script": DUMP, "params": params, "env": {"EXTRA": "1"}}
    [trial] = tunemq.run(spec, env={"MINE": "kept", "TUNEMQ_REDIS": "secret", "TUNEMQ_BUDGET": "5"})

    seen = environment(tunemq)
    assert json.loads(seen["TUNEMQ_PARAMS"]) == trial["params"]
    assert (seen["PARAM_opt_lr"], seen["PARAM_text"]) == ("1.0", "$(id); a b")
    assert json.loads(seen["PARAM_sizes"]) == [1, 2]
    own = [seen[f"TUNEMQ_{name}"] for name in ("EXPERIMENT", "TRIAL", "ATTEMPT", "SEED", "FD")]
    assert own == ["spec", "0", "1", str(trial["seed"]), "3"]
    assert (seen["MINE"], seen["EXTRA"]) == ("kept", "1")
    assert not {"TUNEMQ_REDIS", "TUNEMQ_BUDGET", "TUNEMQ_CHECKPOINT", "RANK"} & seen.keys()


def test_a_fleets_agent_passes_on_only_what_is_listed(tunemq):
    variables = {"SECRET": "1", "HF_TOKEN": "2", "LC_TIME": "C"}
    tunemq.run_on_agent(jobs(DUMP, 1), "--pass-env", "HF_*,TUNEMQ_*", env=variables)
    tunemq.wait_for_trials("completed")

    seen = environment(tunemq)
    assert {"HF_TOKEN", "LC_TIME", "PATH"} <= seen.keys()
    assert not {"SECRET", "TUNEMQ_BROKER"} & seen.keys()


def test_a_trial_starts_clean(tunemq):
    tunemq.run({"command": "cat /proc/self/status", "name": "status"})
    status = dict(
        line.split(":\t") for line in tunemq("logs", 0).stdout.splitlines() if ":\t" in line
    )
    assert (int(status["SigBlk"], 16), status["NoNewPrivs"]) == (0, "1")
    assert int(status["SigIgn"], 16) & 0x7FFF_FFFF == 0

    tunemq.write("open.yaml", {"command": "ls /proc/self/fd"})
    tunemq("run", "open.yaml")
    assert tunemq("logs", "open", 0).stdout.split() == ["0", "1", "2", "3", "4"]


def test_isolate_cwd_starts_each_trial_in_its_own_folder_and_a_failure_keeps_it(tunemq):
    tunemq.write("job.sh", 'cp "$1" out.json; exit $PARAM_n')
    spec = {"command": "sh {workdir}/job.sh {params_file}", "params": {"n": [0, 1]}}
    tunemq.run(spec | {"isolate_cwd": True}, expect=1)

    for n in (0, 1):
        tunemq("pull", "spec", n, f"out-{n}")
        [file] = (tunemq.path / f"out-{n}").iterdir()
        assert json.loads(file.read_text()) == {"n": n}
    assert not list(tunemq.path.glob(".tunemq/agent/*/scratch/*"))


@pytest.mark.parametrize(
    ("script", "kind", "cause"),
    [
        ("echo loss=1 >&3; sleep 600", "exit", "loss=1"),
        (report(1, 1, "absent") + "; sleep 600", "exit", "checkpoint"),
        (
            """echo '{"error": {"type": "Oops", "message": "no data"}}' >&3; sleep 600""",
            "exception",
            "no data",
        ),
    ],
    ids=["no JSON", "no folder", "stated"],
)
def test_a_line_on_the_socket_can_fail_a_trial(tunemq, script, kind, cause):
    [trial] = tunemq.run(jobs(script, 1, watchdog={"grace": "0.5s"}), expect=1)

    assert trial["error"]["kind"] == kind
    assert cause in trial["error"]["message"]


@pytest.mark.parametrize(
    ("text", "executable", "advice"),
    [("#!/bin/sh\n", False, "chmod +x"), ("#!/bin/sh\r\n", True, "CRLF")],
)
def test_a_script_that_cannot_start_says_why(tunemq, text, executable, advice):
    tunemq.write("job", text, executable)
    [trial] = tunemq.run({"command": "./job"}, expect=1)

    assert trial["error"]["kind"] == "launch"
    assert advice in trial["error"]["message"]


def test_reports_whose_answers_are_never_read_all_count(tunemq):
    script = r"""seq 3000 | sed 's/.*/{"metrics": {"loss": &}}/' >&3"""
    [trial] = tunemq.run(jobs(script, 1, minimize="loss"))

    assert (trial["score"], trial["step"]) == (3000, 3000)


def test_the_cpp_header_reads_parameters_and_reports(tunemq):
    source = r"""
        #include <tunemq/trial.hpp>
        int main() {
          const tunemq::Trial trial;
          const double loss = trial.number("opt.x", 2) * trial.integer("absent", 2);
          if (!trial.report(1, {{"lo\"ss", std::nan("")}})) return 1;
          trial.finish({{"lo\"ss", trial.flag("on", false) ? loss : -1}});
        }
    """
    tunemq.write("trial.cpp", source)
    include = ROOT / "client/include"
    tunemq.spawn("c++", "-std=c++17", "-I", include, "trial.cpp", "-o", "trial").wait()
    spec = {"command": "./trial", "params": {"opt.x": 1e-5, "on": True}, "minimize": 'lo"ss'}

    assert column(tunemq.run(spec), "score") == [2e-5]
    assert '"done": true' in tunemq.spawn("./trial").wait().stdout
    assert '"done": true' in run_beside_another_socket("./trial", cwd=tunemq.path)


def run_beside_another_socket(*command, cwd):
    """Runs a trial's child that has a socket of its own where the report socket was."""
    near, far = socket.socketpair()
    with near, far:
        far.shutdown(socket.SHUT_WR)
        variables = {
            "TUNEMQ_FD": str(near.fileno()),
            "TUNEMQ_FD_INODE": str(os.fstat(far.fileno()).st_ino),
            "PYTHONPATH": str(ROOT / "client/python"),
        }
        return subprocess.check_output(
            command, cwd=cwd, env=os.environ | variables, pass_fds=[near.fileno()], text=True
        )


def test_a_python_child_without_the_report_socket_prints_its_reports(tmp_path):
    program = "import tunemq; tunemq.report(loss=0.5)"

    assert run_beside_another_socket(sys.executable, "-c", program, cwd=tmp_path) == "loss=0.5\n"


def test_a_retry_resumes_from_the_checkpoint_as_it_was_when_reported(tunemq):
    script = f"""
        if [ -n "$TUNEMQ_CHECKPOINT" ]; then echo "loss=$(cat "$TUNEMQ_CHECKPOINT/state")"; exit; fi
        mkdir saved
        for step in 1 2 3; do echo $step > saved/state; {report("$step", 9, "saved")}; done
        echo spoilt > saved/state; exit 1
    """
    [trial] = tunemq.run(jobs(script, 1, minimize="loss", retries=1))

    assert (trial["score"], trial["attempts"]) == (3, 2)


def test_a_trial_goes_on_while_the_broker_is_away_and_nothing_is_lost(tunemq):
    broker = tunemq.broker(redis=tunemq.redis())
    script = f"""
        touch ready; {wait_for_file("gate")}
        for step in 1 2 3; do {report("$step", "0.$step", "$TUNEMQ_TRIAL_DIR")}; done
        echo kept | tee "$TUNEMQ_TRIAL_DIR/file"; touch finished
    """
    stopping = {"method": "asha", "max_step": 9}
    tunemq.write("spec.yaml", jobs(script, 1, minimize="loss", early_stopping=stopping, ship=False))
    tunemq.run_through_outage(broker)

    assert [(one["score"], one["attempts"]) for one in tunemq.results()] == [(0.3, 1)]
    assert tunemq("logs", 0).stdout == "kept\n"
    tunemq("pull", "spec", 0, "out")
    assert (tunemq.path / "out/file").read_text() == "kept\n"


def test_the_cache_drops_snapshots_that_are_not_in_use(tunemq):
    tunemq.broker()
    tunemq.agent("a", "--cache-size", "150KiB")
    for letter in "abc":
        tunemq.write("data", letter * 100_000)
        submit(tunemq, letter, jobs(f"grep -q {letter} data", 1))

    def cached():
        return [file.read_text()[0] for file in tunemq.root.glob("agent-a/*/cache/*/data")]

    wait_until(lambda: cached() == ["c"], "only the last snapshot")


WORKERS = """
    import os, socket, sys

    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    master = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    if rank == 0:
        server = socket.create_server(master)
        print("loss =", sum(int(server.accept()[0].recv(9)) for _ in range(size - 1)))
    elif sys.argv[1] == "fail" and rank == 2:
        raise ValueError("rank 2 has no data")
    else:
        while (link := socket.socket()).connect_ex(master):
            link.close()
        link.send(b"%d" % rank)
        print("loss = 99")
"""


def test_workers_meet_across_agents_and_fail_together(tunemq):
    tunemq.broker()
    tunemq.agent("a", "--cpus", 2)
    tunemq.agent("b", "--cpus", 1)
    tunemq.write("train.py", WORKERS)
    spec = {"command": [PYTHON, "train.py", "{mode}"], "params": {"mode": ["work", "fail"]}}
    trials = submit(tunemq, "ring", spec | {"workers": 3, "minimize": "loss", "search": "grid"})

    assert column(trials, "score") == [1 + 2, None]
    assert trials[1]["error"]["message"] == "rank 2 has no data"
    wait_until(lambda: not any("train.py" in line for line in tunemq.living().values()))


def test_an_agent_that_cannot_write_says_so_and_fails_no_trial(tunemq):
    tunemq.broker()
    tunemq.agent("a", "--cpus", 1)
    tunemq.wait_for_agents(1)
    [scratch] = tunemq.root.glob("agent-a/*/scratch")
    scratch.rmdir()
    scratch.touch()
    tunemq.write("spec.yaml", jobs("true", 8, ship=False))
    tunemq("submit", "spec.yaml")
    wait_until(lambda: "cannot create" in tunemq("agents").stdout, "the agent's note")
    scratch.unlink()
    scratch.mkdir()

    tunemq.wait_for_trials("completed", 8)


def test_many_short_trials_each_run_once(tunemq):
    trials = tunemq.run(jobs("echo $PARAM_n >> ran", 500))

    assert states(trials) == {"completed": 500}
    assert sorted(map(int, (tunemq.path / "ran").read_text().split())) == list(range(500))


def test_an_agent_passes_over_a_silent_address_and_exits_when_idle(tunemq):
    broker = tunemq.broker()
    tunemq.write("spec.yaml", jobs("true", 1))
    tunemq("submit", "spec.yaml")
    addresses = f"tcp://127.0.0.1:{free_port()},{broker.address}"
    tunemq.agent("a", "--idle-exit", "5s", broker=addresses).wait()

    assert states(tunemq.results()) == {"completed": 1}
    assert tunemq.json("agents") == []


def test_an_agent_exits_on_a_signal_though_its_broker_is_gone(tunemq):
    agent = tunemq.run_on_agent(jobs("echo started; touch ready; sleep 600", 1))
    wait_until((tunemq.path / "ready").exists, "the trial")
    tunemq.processes[0].kill()
    agent.signal(signal.SIGTERM)

    agent.wait()


def test_an_attached_agent_exits_when_its_stdin_closes(tunemq):
    words = ["agent", "--broker", f"tcp://127.0.0.1:{free_port()}", "--dir", "home", "--attached"]
    agent = tunemq.start(*words, stdin=subprocess.PIPE)
    agent.popen.stdin.close()

    assert agent.wait().stderr == ""


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "TUNEMQ_BROKER"),
        (["--broker", "127.0.0.1:1", "--label", "ssd"], "KEY=VALUE"),
        (["--broker", "127.0.0.1:1", "--idle-exit", "soon"], "--idle-exit"),
        (["--broker", "127.0.0.1:1", "--user", "no-such-user"], "--user"),
    ],
)
def test_bad_flags_are_named(tunemq, flags, cause):
    assert cause in tunemq("agent", *flags, expect=2).stderr
