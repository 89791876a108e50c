"""`sandbox: strict` and `--user`, by each means that this machine has."""

import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from processes import wait_until
from trials import PYTHON, column, jobs, report
from workspace import BINARY

PROBE = """
    import json, multiprocessing, os, socket, sys, tempfile

    outside, key, other, neighbour, port = json.loads(sys.argv[1])
    attempts = {
        "write own": lambda: open(os.environ["TUNEMQ_TRIAL_DIR"] + "/file", "w"),
        "write temporary": tempfile.mkstemp,
        "write null": lambda: open(os.devnull, "w"),
        "lock": multiprocessing.Lock,
        "read code": lambda: open(__file__),
        "write code": lambda: open("planted", "w"),
        "write outside": lambda: open(outside, "a"),
        "read key": lambda: open(key).read()[0],
        "read other": lambda: open(other),
        "signal": lambda: os.kill(neighbour, 0),
        "connect": lambda: socket.create_connection(("127.0.0.1", port)),
    }
    for name, attempt in attempts.items():
        try:
            attempt()
            print(name)
        except (OSError, IndexError):
            pass
"""
HARMLESS = {"write own", "write temporary", "write null", "lock", "read code"}


@pytest.fixture(params=["landlock", "bubblewrap"])
def strict(request, tunemq):
    tunemq.env["TUNEMQ_SANDBOX"] = request.param
    checks = {check["name"]: check for check in tunemq.json("doctor")["checks"]}
    if "with `network: false`" not in checks["sandbox"]["found"]:
        pytest.skip(f"this machine has no {request.param}")
    return request.param


@pytest.mark.usefixtures("strict")
def test_a_strict_trial_reaches_only_its_own_files_and_processes(tunemq):
    keys = tunemq.folder("keys")
    tunemq("keygen", keys, "--client", "agent")
    tunemq.env["TUNEMQ_KEY"] = str(keys / "agent.key")
    tunemq.broker("--keys", keys)
    tunemq.agent("a", "--cpus", 2)
    told = tunemq.root / "told"
    script = f'cd "$TUNEMQ_TRIAL_DIR"; touch model; echo $PWD/model $$ > {told}; exec sleep 600'
    tunemq.write("neighbour.yaml", jobs(script, 1))
    tunemq("submit", "neighbour.yaml")
    model, pid = wait_until(lambda: told.exists() and told.read_text().split(), "the neighbour")
    tunemq.write("probe.py", PROBE)

    def succeeds(name, sandbox):
        with socket.create_server(("127.0.0.1", 0)) as server:
            targets = [str(told), str(keys / "agent.key"), model, int(pid), server.getsockname()[1]]
            spec = {"command": [PYTHON, "probe.py", json.dumps(targets)], "sandbox": sandbox}
            tunemq.write(f"{name}.yaml", spec)
            tunemq("submit", f"{name}.yaml", "--wait")
        return set(tunemq("logs", name, 0).stdout.splitlines())

    assert len(succeeds("standard", "standard")) == 11
    assert succeeds("strict", "strict") == HARMLESS | {"connect"}
    assert succeeds("offline", {"level": "strict", "network": False}) == HARMLESS


@pytest.mark.usefixtures("strict")
def test_under_run_a_strict_trial_cannot_reach_the_state_folder(tunemq):
    program = """
        import socket

        for path in open("files").read().split():
            try:
                if "plug" in path:
                    socket.socket(socket.AF_UNIX).connect(path)
                else:
                    open(path).close()
                print(path)
            except OSError:
                pass
    """
    state = tunemq.path / ".tunemq"
    state.mkdir()
    (state / "secret").write_text("x")
    tunemq.write("probe.py", program)
    tunemq.write("files", ".tunemq/secret .tunemq/plug probe.py")
    with socket.socket(socket.AF_UNIX) as plug:
        # By way of a descriptor, since the path may be too long for a socket's address.
        folder = os.open(state, os.O_PATH)
        plug.bind(f"/proc/self/fd/{folder}/plug")
        os.close(folder)
        plug.listen()
        tunemq.run({"command": [PYTHON, "probe.py"], "sandbox": "strict"})

    reached = set(tunemq("logs", 0).stdout.split())
    if any(f"Landlock {version}," in tunemq("doctor").stdout for version in (6, 7, 8)):
        reached.discard(".tunemq/plug")
    assert reached == {"probe.py"}


@pytest.mark.usefixtures("strict")
def test_setup_checkpoints_and_stacks_work_within_the_sandbox(tunemq):
    tunemq.write("train.py", "import time\ntime.sleep(600)")
    script = f"""
        case $PARAM_n-$TUNEMQ_ATTEMPT in
          0-1) cp built "$TMPDIR"; {report(1, 9, "$TMPDIR")}; exit 1;;
          0-2) cat "$TUNEMQ_CHECKPOINT/built";;
          1-*) {report(1, 9, "$PWD")};;
          2-*) {PYTHON} train.py;;
        esac
    """
    keys = {"setup": "echo loss=0.5 > built", "watchdog": {"idle": "1s"}, "search": "grid"}
    spec = jobs(script, 3, sandbox="strict", minimize="loss", retries=1, **keys)
    resumed, foreign, hung = tunemq.run(spec)

    assert resumed["score"] == 0.5
    assert "must lie in $TUNEMQ_TRIAL_DIR" in foreign["error"]["message"]
    assert 'File "train.py", line 2' in hung["error"]["traceback"]


@pytest.mark.usefixtures("strict")
def test_a_strict_trial_has_a_cap_on_processes_and_threads(tunemq):
    program = """
        import _thread, time

        _thread.stack_size(1 << 16)
        for _ in range(1100):
            _thread.start_new_thread(time.sleep, (600,))
        time.sleep(600)
    """
    tunemq.write("train.py", program)
    [trial] = tunemq.run({"command": [PYTHON, "train.py"], "sandbox": "strict"}, expect=1)

    assert "1024 processes and threads" in trial["error"]["message"]


def test_a_strict_trial_waits_where_it_cannot_be_enforced(tunemq):
    lacking = {"TUNEMQ_SANDBOX": "bubblewrap", "PATH": str(tunemq.path)}
    tunemq.run_on_agent(jobs("true", 1, sandbox="strict"), env=lacking)
    tunemq.wait_for_agents(1)

    assert "strict sandbox" in tunemq.json("status")["waiting"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
@pytest.mark.parametrize("sandbox", ["standard", "strict"])
def test_a_root_agent_runs_trials_as_another_user(tunemq, sandbox):
    tunemq.broker()
    script = f"""
        if [ "$TUNEMQ_ATTEMPT" = 2 ]; then cat "$TUNEMQ_CHECKPOINT/id" > /dev/stdout; exit; fi
        cp id "$TUNEMQ_TRIAL_DIR"; {report(1, 0, "$TUNEMQ_TRIAL_DIR")}; exit 1
    """
    keys = {"setup": "echo loss=$(id -u) > id", "retries": 1, "sandbox": sandbox}
    tunemq.write("spec.yaml", jobs(script, 1, minimize="loss", **keys))
    # The test's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        agent = tunemq.start("agent", "--dir", home, "--user", "nobody")
        if sandbox == "strict" and "standard only" in tunemq("doctor").stdout:
            pytest.skip("this machine has no strict sandbox")
        tunemq("submit", "spec.yaml", "--wait")
        agent.stop()

    assert column(tunemq.results(), "score") == [65534]


def test_an_unprivileged_agent_removes_read_only_folders_that_a_trial_left(tunemq):
    tunemq.broker()
    script = 'cd "$TUNEMQ_TRIAL_DIR"; mkdir data; touch data/file; chmod 500 data'
    tunemq.write("spec.yaml", jobs(script, 1))
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        for name in ("tunemq", "tunemq-supervisor"):
            shutil.copy(BINARY.with_name(name), home)
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        claims = {"TUNEMQ_HOST_DIR": f"{home}/host"}
        agent = tunemq.spawn(f"{home}/tunemq", "agent", "--dir", home, env=claims, cwd=home, **user)
        tunemq("submit", "spec.yaml", "--wait")
        agent.stop()

        assert not list(Path(home).glob("*/scratch"))


@pytest.mark.usefixtures("strict")
def test_a_strict_trial_reads_its_inputs_and_cannot_change_them(tunemq):
    tunemq.run(jobs('echo made > "$TUNEMQ_TRIAL_DIR/out"', 1, name="first"))
    script = 'cat "$TUNEMQ_INPUTS/first/0/out"; ! echo >> "$TUNEMQ_INPUTS/first/0/out"'
    tunemq.write("second.yaml", jobs(script, 1, after=["first"], sandbox="strict"))
    tunemq("run", "second.yaml")

    assert "made" in tunemq("logs", "second", 0).stdout.splitlines()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
@pytest.mark.usefixtures("strict")
def test_a_child_of_a_strict_trial_with_a_gpu_can_name_its_threads_as_cuda_does(tunemq):
    tunemq.broker()
    script = "sh -c 'printf cuda > /proc/self/task/$$/comm'; echo named"
    tunemq.write("spec.yaml", jobs(script, 1, sandbox="strict", resources={"gpus": 1}))
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        agent = tunemq.start("agent", "--dir", home, "--user", "nobody", "--gpus", 0)
        tunemq("submit", "spec.yaml", "--wait")
        agent.stop()

    assert column(tunemq.results(), "state") == ["completed"]
