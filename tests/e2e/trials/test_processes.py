"""Trials that hang, fork, flood or are killed: each is explained, and leaves no process."""

import os
import signal
import socket
import time
from pathlib import Path

import pytest
from processes import children, command_line, is_alive, kill, wait_until
from trials import PYTHON, column, jobs, report, states, wait_for_file
from workspace import BINARY

JOINS_A_CHILD = """
    import multiprocessing, os, sys, time

    def nap():
        time.sleep(3600)

    if sys.argv[1] == "hang":
        child = multiprocessing.Process(target=nap)
        child.start()
        child.join()
    end = time.monotonic() + 3
    while time.monotonic() < end:
        pass
"""

# One child plainly, and one that leaves the session and its parent.
FAMILY = """
    sleep 600 & echo $! >> pids
    (setsid sleep 600 & echo $! >> pids)
    echo $$ >> pids; touch ready; wait
"""


def pids(tunemq):
    wait_until((tunemq.path / "ready").exists, "the trial")
    return [int(pid) for pid in (tunemq.path / "pids").read_text().split()]


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_alive, pids)), "the end of the trial's processes")


def test_a_hang_shows_its_stacks_and_busy_silence_is_no_hang(tunemq):
    tunemq.write("train.py", JOINS_A_CHILD)
    spec = {"command": [PYTHON, "train.py", "{mode}"], "params": {"mode": ["hang", "busy", "too"]}}
    hung, *busy = tunemq.run(spec | {"watchdog": {"idle": "1.5s"}}, "--cpus", 2, expect=1)

    assert column(busy, "state") == ["completed", "completed"]
    assert (hung["error"]["kind"], hung["error"]["type"]) == ("hung", "idle")
    assert "watchdog.idle" in hung["error"]["message"]
    stacks = hung["error"]["traceback"]
    assert 'File "train.py", line 9 in <module>\n      child.join()' in stacks
    assert "time.sleep(3600)" in stacks
    assert stacks.count("train.py  [") == 2


def test_a_steady_download_into_memory_is_no_hang(tunemq):
    program = """
        import socket, sys

        link, pieces = socket.create_connection(("127.0.0.1", sys.argv[1])), []
        while piece := link.recv(65536):
            pieces.append(piece)
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        command = [PYTHON, str(tunemq.write("fetch.py", program)), str(server.getsockname()[1])]
        spec = tunemq.write("spec.yaml", {"command": command, "watchdog": {"idle": "1.5s"}})
        run = tunemq.start("run", spec)
        with server.accept()[0] as link:
            for _ in range(20):  # This is the rate of the download, which outlasts `idle`.
                link.sendall(bytes(65536))
                time.sleep(0.2)
    run.wait()

    assert states(tunemq.results()) == {"completed": 1}


def test_200_trials_on_half_gpus_of_which_every_tenth_hangs(tunemq):
    tunemq.write("train.py", JOINS_A_CHILD)
    script = f"""
        seat=seats/$CUDA_VISIBLE_DEVICES
        mkdir $seat-1 2>/dev/null && seat=$seat-1 || {{ mkdir $seat-2; seat=$seat-2; }}
        trap 'rmdir $seat' EXIT; trap : TERM
        if [ $((PARAM_n % 10)) = 9 ]; then {PYTHON} train.py hang; fi
    """
    (tunemq.path / "seats").mkdir()
    spec = jobs(script, 200, resources={"gpus": 0.5}, watchdog={"idle": "1s"})
    trials = tunemq.run(spec, "--cpus", 8, "--gpus", "a,b,c,d", expect=1)

    assert states(trials) == {"completed": 180, "failed": 20}
    assert all("child.join()" in trial["error"]["traceback"] for trial in trials[9::10])
    tunemq.assert_nothing_left()


@pytest.mark.skipif(not os.path.exists("/usr/bin/eu-stack"), reason="needs elfutils")
def test_a_compiled_program_shows_where_it_hung(tunemq):
    tunemq.write(
        "stuck.c", "#include <unistd.h>\nvoid load(void) { pause(); }\nint main() { load(); }"
    )
    tunemq.spawn("cc", "-g", "stuck.c", "-o", "stuck").wait()
    [trial] = tunemq.run({"command": "./stuck", "watchdog": {"idle": "0.5s"}}, expect=1)

    assert "load at stuck.c:2" in trial["error"]["traceback"]


def test_silence_is_a_hang_however_busy(tunemq):
    spec = jobs("while :; do echo working; sleep 0.05; done", 1, watchdog={"silence": "0.5s"})
    [trial] = tunemq.run(spec, expect=1)

    assert (trial["error"]["kind"], trial["error"]["type"]) == ("hung", "silence")
    assert "working" in trial["error"]["log_tail"]


def test_a_trial_that_ignores_sigterm_is_killed_after_its_grace(tunemq):
    watchdog = {"timeout": "1s", "grace": "1s"}
    [trial] = tunemq.run(jobs("trap '' TERM; sleep 600", 1, watchdog=watchdog), expect=1)

    assert trial["error"]["kind"] == "timeout"
    assert "sleep 600" in trial["error"]["traceback"]
    assert 2 <= trial["seconds"] < 60


def test_what_a_trial_leaves_behind_is_gone_before_its_device_is_used_again(tunemq):
    script = """
        if [ -e pid ] && [ -e /proc/$(cat pid) ]; then exit 1; fi
        trap '' TERM; setsid sleep 600 & echo $! > pid
    """
    trials = tunemq.run(jobs(script, 2, resources={"gpus": 1}), "--cpus", 2, "--gpus", "0")

    assert states(trials) == {"completed": 2}


def test_a_score_that_a_leftover_pipeline_still_holds_is_read(tunemq):
    script = "mkfifo pipe; cat pipe & printf loss=0.5 > pipe"
    assert column(tunemq.run(jobs(script, 1, minimize="loss")), "score") == [0.5]


def test_a_final_result_is_kept_when_the_trial_then_hangs(tunemq):
    script = """echo '{"metrics": {"loss": 0.25}, "done": true}' >&3; sleep 600"""
    [trial] = tunemq.run(jobs(script, 1, minimize="loss", watchdog={"grace": "0.2s"}))

    assert (trial["state"], trial["score"]) == ("completed", 0.25)


def test_memory_is_limited_for_the_whole_tree_and_shared_pages_count_once(tunemq):
    program = """
        import os, sys, time

        shared = b"x" * (60 << 20)
        for _ in range(4):
            if os.fork() == 0:
                own = b"x" * (int(sys.argv[1]) << 20)
                time.sleep(600 if own else 1)
                os._exit(0)
        for _ in range(4):
            os.wait()
    """
    tunemq.write("train.py", program)
    spec = {"command": [PYTHON, "train.py", "{size}"], "params": {"size": [60, 0]}}
    greedy, modest = tunemq.run(spec | {"resources": {"memory": "150MiB"}}, "--cpus", 2, expect=1)

    assert greedy["error"]["kind"] == "oom"
    assert greedy["error"]["message"].startswith("used ")
    assert "limit of 150MiB" in greedy["error"]["message"]
    assert modest["state"] == "completed"


@pytest.mark.parametrize(
    "flood",
    [
        "yes 'a line of no interest to anyone, which goes on and on' | head -c 60M",
        "head -c 60M /dev/zero | tr '\\0' x",
        "head -c 6M /dev/urandom",
        "seq 60000 | sed 's/^/loss=/'",
    ],
    ids=["lines", "one line", "binary", "reports"],
)
def test_a_flood_keeps_memory_bounded_and_loses_no_score(tunemq, flood):
    script = f"echo first; {flood}; printf '\\nloss=0.5\\nlast\\n'"
    agent = tunemq.run_on_agent(jobs(script, 1, minimize="loss"))
    tunemq.wait_for_trials("completed")

    assert column(tunemq.results(), "score") == [0.5]
    log = tunemq("logs", 0).stdout
    assert log.startswith("first\n")
    assert log.endswith("last\n")
    assert len(log) < 16 << 20
    peak = Path(f"/proc/{agent.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    assert int(peak) << 10 < 60 << 20


def test_cancel_leaves_no_descendant(tunemq):
    tunemq.run_on_agent(jobs(FAMILY, 1))
    family = pids(tunemq)
    tunemq("cancel")

    wait_until_gone(family)


def test_nothing_outlives_a_killed_agent(tunemq):
    agent = tunemq.run_on_agent(jobs("trap '' TERM\n" + FAMILY, 1, watchdog={"grace": "1h"}))
    everything = pids(tunemq) + children(agent.pid)
    agent.kill()

    wait_until_gone(everything)


def test_a_killed_supervisor_costs_an_attempt_and_leaves_no_orphan(tunemq):
    agent = tunemq.run_on_agent(jobs('[ "$TUNEMQ_ATTEMPT" = 1 ] || exit 0\n' + FAMILY, 1))
    family = pids(tunemq)
    [supervisor] = [pid for pid in children(agent.pid) if "supervisor" in command_line(pid)]
    kill(supervisor)
    tunemq.wait_for_trials("completed")

    assert column(tunemq.results(), "attempts") == [2]
    assert not any(map(is_alive, family))


def test_a_trial_checkpoints_on_sigterm_and_moves_at_no_cost_in_retries(tunemq):
    script = f"""
        if [ -n "$TUNEMQ_CHECKPOINT" ]; then echo "loss=$(cat "$TUNEMQ_CHECKPOINT/state")"; exit; fi
        save() {{
          cd "$TUNEMQ_TRIAL_DIR"; echo 0.125 > state; {report(3, 9, "$PWD")}; exit 0
        }}
        trap save TERM; touch ready; while :; do sleep 0.05 || :; done
    """
    first = tunemq.run_on_agent(jobs(script, 1, minimize="loss", retries=0))
    wait_until((tunemq.path / "ready").exists, "the trial")
    assert first.stop().returncode == 0
    tunemq.agent("b")
    tunemq.wait_for_trials("completed")

    [trial] = tunemq.results()
    assert (trial["agent"], trial["score"], trial["step"]) == ("b", 0.125, 4)


def test_a_stack_leaves_a_live_trial_unharmed_and_the_users_sitecustomize_runs(tunemq):
    tunemq.write("site/sitecustomize.py", "import builtins; builtins.customised = True")
    program = """
        import os, time

        open("ready", "w").close()
        while customised and not os.path.exists("gate"):
            time.sleep(0.05)
    """
    tunemq.write("train.py", program)
    script = f"{PYTHON} train.py & {wait_for_file('gate')}; wait $!"
    tunemq.run_on_agent(jobs(script, 1, env={"PYTHONPATH": "site"}))
    wait_until((tunemq.path / "ready").exists, "the trial")

    for _ in range(2):
        assert 'File "train.py", line' in tunemq("stack", 0).stdout
    (tunemq.path / "gate").touch()
    tunemq.wait_for_trials("completed")


def test_concurrent_trials_get_their_own_cores_and_thread_limits(tunemq):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    script = f"""
        echo $(grep Cpus_allowed_list /proc/self/status | cut -f2) \\
            $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS ${{KMP_AFFINITY-unset}} > seen-$PARAM_n
        {wait_for_file("seen-0")}; {wait_for_file("seen-1")}
    """
    inherited = {"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": "64", "KMP_AFFINITY": "compact"}
    tunemq.run(jobs(script, 2), env=inherited)

    first, second = ((tunemq.path / f"seen-{n}").read_text().split() for n in (0, 1))
    assert int(first[0]) != int(second[0])
    assert first[1:] == second[1:] == ["1", "1", "unset"]


def test_a_fraction_never_spans_two_gpus(tunemq):
    script = "touch $CUDA_VISIBLE_DEVICES-$PARAM_n.seat; exec sleep 600"
    spec = jobs(script, 53, resources={"gpus": 0.15})
    tunemq.run_on_agent(spec, "--cpus", 64, "--gpus", "0,1,2,3,4,5,6,7")
    wait_until(lambda: len(list(tunemq.path.glob("*.seat"))) >= 48, "48 trials")

    assert tunemq.wait_for_trials("running", 48)["counts"]["running"] == 48
    assert [len(list(tunemq.path.glob(f"{gpu}-*.seat"))) for gpu in range(8)] == [6] * 8


@pytest.mark.parametrize(("gpus", "allowed"), [(1, {"[2]", "[3]"}), (0, {"[]"})])
def test_trials_see_only_the_gpus_that_they_were_given(tunemq, gpus, allowed):
    script = 'echo "[${CUDA_VISIBLE_DEVICES-all}]" >> seen'
    tunemq.run(jobs(script, 6, resources={"gpus": gpus}), env={"CUDA_VISIBLE_DEVICES": "2,3"})

    assert set((tunemq.path / "seen").read_text().split()) <= allowed


def test_the_supervisor_links_only_the_c_library(tunemq):
    listing = tunemq.spawn("ldd", BINARY.with_name("tunemq-supervisor")).wait().stdout
    names = {line.split()[0].partition(".")[0] for line in listing.splitlines() if "=>" in line}

    assert {name for name in names if "san" not in name} <= {"libc", "libm", "libgcc_s"}


def test_sigterm_to_every_process_at_once_is_an_interruption(tunemq):
    agent = tunemq.run_on_agent(jobs('[ "$TUNEMQ_ATTEMPT" = 1 ] || exit 0\n' + FAMILY, 1))
    family = pids(tunemq)
    for pid in [agent.pid, *children(agent.pid), *family]:
        kill(pid, signal.SIGTERM)
    agent.wait()
    tunemq.agent("b")

    tunemq.wait_for_trials("completed")


def test_each_trial_gets_a_new_empty_folder_whatever_the_last_one_did_to_its_own(tunemq):
    script = """
        echo "$TUNEMQ_TRIAL_DIR" $(stat -c '%a %F' "$TUNEMQ_TRIAL_DIR") $(ls -A "$TUNEMQ_TRIAL_DIR")
        case $PARAM_N in
            1) chmod 500 "$TUNEMQ_TRIAL_DIR" ;;
            3) touch "$TUNEMQ_TRIAL_DIR/.left" ;;
            5) rmdir "$TUNEMQ_TRIAL_DIR" ;;
            7) mkdir empty; rmdir "$TUNEMQ_TRIAL_DIR"; ln -s "$PWD/empty" "$TUNEMQ_TRIAL_DIR" ;;
        esac
    """
    tunemq.run(jobs(script, 9, concurrency=1))

    seen = [tunemq("logs", number).stdout.split(maxsplit=1) for number in range(9)]
    assert len({folder for folder, _ in seen}) == 9
    assert {facts for _, facts in seen} == {"700 directory\n"}
