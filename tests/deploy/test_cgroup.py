"""Strict trials under cgroup v2. scripts/test-cgroup runs these in a kernel of their own."""

import os
from pathlib import Path

import pytest
from processes import wait_until
from trials import PYTHON, jobs
from workspace import BINARY

TOP = Path("/sys/fs/cgroup")
WHERE = "cut -d: -f3 /proc/self/cgroup"
pytestmark = pytest.mark.skipif(
    "User Mode Linux" not in Path("/proc/cpuinfo").read_text(), reason="use scripts/test-cgroup"
)


@pytest.fixture
def group(tmp_path):
    """The group that the test, and so what it starts, is in."""
    (TOP / "cgroup.subtree_control").write_text("+pids +memory")
    folder = TOP / tmp_path.name
    folder.mkdir()
    (folder / "cgroup.procs").write_text("0")
    yield folder
    (TOP / "cgroup.procs").write_text("0")


@pytest.fixture
def delegated(group):
    os.setxattr(group, "user.delegate", b"1")
    return group


def sandbox_found(tunemq):
    return next(c["found"] for c in tunemq.json("doctor")["checks"] if c["name"] == "sandbox")


def test_a_group_that_is_not_delegated_is_left_alone(tunemq, group):
    tunemq.run(jobs(WHERE, 1, sandbox="strict"))

    assert tunemq("logs", 0).stdout.strip() == f"/{group.name}"
    assert not any(entry.is_dir() for entry in group.iterdir())
    assert "no delegated cgroup" in sandbox_found(tunemq)


def test_each_strict_trial_has_a_group_that_it_cannot_leave_or_change(tunemq, delegated):
    assert str(delegated) in sandbox_found(tunemq)
    script = f"""
        own={TOP}$({WHERE}); cat $own/pids.max $own/memory.max; basename $own
        if (echo max > $own/pids.max || echo 0 > {TOP}/cgroup.procs) 2> /dev/null; then exit 1; fi
    """
    tunemq.run(jobs(script, 2, sandbox="strict", resources={"memory": "64MiB"}))

    first, second = (tunemq("logs", number).stdout.split() for number in (0, 1))
    assert first[:2] == second[:2] == ["1152", str(88 << 20)]
    assert first[2] != second[2]
    assert [entry.name for entry in delegated.iterdir() if entry.is_dir()] == ["tunemq"]
    assert str(delegated) in sandbox_found(tunemq)


def test_the_agent_waits_for_processes_that_it_cannot_move(tunemq, delegated):
    """Those are usually processes that are exiting. Here they lie outside its pid namespace."""
    tunemq.write("spec.yaml", jobs(WHERE, 1, sandbox="strict"))
    run = tunemq.spawn("unshare", "--pid", "--fork", "--mount-proc", BINARY, "run", "spec.yaml")
    moved = delegated / "tunemq/cgroup.procs"
    wait_until(lambda: moved.exists() and moved.read_text(), "the agent to move its processes")
    for outsider in (os.getpid(), run.popen.pid):
        moved.write_text(str(outsider))
    run.wait()

    assert tunemq("logs", 0).stdout.startswith(f"/{delegated.name}/trial-")


@pytest.mark.usefixtures("delegated")
def test_memory_that_no_process_holds_counts_too(tunemq):
    script = 'head -c 300M /dev/zero > "$TMPDIR/hoard"'
    spec = jobs(script, 1, sandbox="strict", resources={"memory": "64MiB"})
    [trial] = tunemq.run(spec, expect=1)

    assert trial["error"]["kind"] == "oom"
    assert "64MiB" in trial["error"]["message"]


def test_the_kernel_stops_threads_that_outrun_the_count(tunemq, delegated):
    """The stacks share one mapping. User-mode Linux goes over every mapping for each new thread,
    so Python's own threads, which map a stack each, would take minutes."""
    program = """
        import signal
        from ctypes import CDLL, addressof, c_char, c_void_p, create_string_buffer
        from mmap import MAP_PRIVATE, mmap

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        libc, size = CDLL(None), 1 << 15
        stacks = mmap(-1, 3000 * size, MAP_PRIVATE)
        libc.pthread_attr_init(options := create_string_buffer(128))
        for start in range(0, len(stacks), size):
            stack = c_void_p(addressof(c_char.from_buffer(stacks, start)))
            libc.pthread_attr_setstack(options, stack, size)
            if libc.pthread_create(create_string_buffer(8), options, libc.pause, None):
                break
        libc.pause()
    """
    tunemq.write("train.py", program)
    [trial] = tunemq.run({"command": [PYTHON, "train.py"], "sandbox": "strict"}, expect=1)

    assert "1024 processes and threads" in trial["error"]["message"]
    assert 1024 < int((delegated / "pids.peak").read_text()) < 1400
    wait_until(lambda: not list(delegated.glob("trial-*")), "the trial's group to go")
