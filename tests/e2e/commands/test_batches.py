"""A batch from the command line: its items, what a second run does, and its outputs."""

import csv
import io
import json
import subprocess
import time

import pytest
from processes import PATIENCE, wait_until
from trials import column, jobs, states, wait_for_file

SHOW_WORDS = ["sh", "-c", 'printf "<%s>" "$@"; echo', "sh"]
COUNT_RUNS = ["sh", "-c", 'echo "$1" >> ran; [ ! -e "bad-$1" ]', "sh", "{f}"]


def run_items(tunemq, items, *arguments, **options):
    """Runs a batch named `batch`, whose items come as bytes through a pipe."""
    run = tunemq.start("run", "--name", "batch", "--each", "f=-", *arguments, stdin=subprocess.PIPE)
    run.popen.communicate(items, timeout=PATIENCE)
    return run.wait(**options)


def runs(tunemq):
    """The items that COUNT_RUNS has run since the last call."""
    ran = tunemq.path / "ran"
    items = sorted(ran.read_text().split()) if ran.exists() else []
    ran.unlink(missing_ok=True)
    return items


def test_an_item_is_one_word_whatever_it_holds(tunemq):
    items = ["a b; touch x", "$(id)", "-rf", "007", " padded ", "{args}", "Zürich", "null"]
    listing = "\ufeff" + "\r\n\r\n".join(items)

    run = run_items(tunemq, listing.encode(), "--print", "--", *SHOW_WORDS, "{f}")

    assert run.stdout.splitlines() == [f"<{item}>" for item in items]
    assert [trial["params"] for trial in tunemq.results()] == [{"f": item} for item in items]


def test_null_lets_an_item_hold_a_newline(tunemq):
    run = run_items(tunemq, b"one\ntwo\0three\0", "--null", "--print", "--", *SHOW_WORDS, "{f}")

    assert run.stdout == "<one\ntwo>\n<three>\n"


def test_a_glob_is_crossed_with_a_list_and_a_grid(tunemq):
    for name in ("data/b.tar.wav", "data/a.wav", "data/c.txt"):
        tunemq.write(name, "")
    tunemq.write("rates.txt", "8k\n16k\n")
    flags = ["--glob", "f=data/*.wav", "--each", "rate=rates.txt", "-p", "n=1,2"]
    command = ["--", "echo", "{f:dir}", "{f:name}", "{f:stem}", "{rate}", "{n}"]

    lines = tunemq("run", *flags, "--print", *command).stdout.splitlines()
    checked = json.loads(tunemq("check", *flags, "--json", *command).stdout)

    assert sorted(lines) == sorted(
        f"data {stem}.wav {stem} {rate} {n}"
        for stem in ("a", "b.tar")
        for rate in ("8k", "16k")
        for n in (1, 2)
    )
    assert checked["plan"]["trials"] == 8
    assert [" ".join(sample["command"][1:]) for sample in checked["samples"]] == lines[:3]
    assert tunemq("try", *flags, *command).stdout.splitlines() == lines[:1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--each", "f=latin.txt"], "latin.txt:2"),
        (["--each", "f=blank.txt"], "blank.txt"),
        (["--each", "f=missing.txt"], "missing.txt"),
        (["--glob", "f=*.wav"], "*.wav"),
        (["--each", "latin.txt"], "f=files.txt"),
        (["--each", "f=one.txt", "--each", "f=one.txt"], "twice"),
        (["-p", "f=1", "--null"], "--null has no effect"),
        (["--each", "f=many.txt", "--each", "g=many.txt"], "2000000"),
    ],
)
def test_a_bad_list_is_refused_before_anything_starts(tunemq, flags, cause):
    (tunemq.path / "latin.txt").write_bytes("fine\nZürich\n".encode("latin-1"))
    tunemq.write("blank.txt", "\r\n\n")
    tunemq.write("one.txt", "a\n")
    tunemq.write("many.txt", "".join(f"{n}\n" for n in range(1500)))

    refusal = tunemq("run", *flags, "--", "touch", "{f}", expect=2).stderr

    assert cause in refusal.replace(",", "")
    assert not (tunemq.path / ".tunemq").exists()


def test_the_colons_of_gnu_parallel_get_a_pointer_to_each(tunemq):
    assert "--each" in tunemq("check", "--", "echo", ":::", "a", "b").stderr
    assert "--each" in tunemq("run", "--", "echo", "{f}", ":::", "a", expect=2).stderr
    assert "--each" in tunemq("run", "gzip", ":::", "a", "b", expect=2).stderr
    assert "--each" not in tunemq("check", "--", "parallel", "echo", ":::", "a").stderr


def test_the_empty_braces_of_gnu_parallel_get_a_pointer_to_the_name(tunemq):
    check = ["check", "--each", f"f={tunemq.write('items.txt', 'a')}", "--"]

    assert "The item is {f}" in tunemq(*check, "gzip", "{}").stderr
    assert tunemq(*check, "find", "{f}", "-exec", "gzip", "{}", ";").stderr == ""


def test_running_it_again_does_only_what_is_left(tunemq):
    bad = tunemq.write("bad-b", "")
    first = run_items(tunemq, b"a\nb\nc\n", "--", *COUNT_RUNS, expect=1)
    assert runs(tunemq) == ["a", "b", "c"]
    assert "--retry-failed" in first.stderr

    run_items(tunemq, b"d\nc\nb\na\n", "--", *COUNT_RUNS, expect=1)
    assert runs(tunemq) == ["d"]

    bad.unlink()
    run_items(tunemq, b"d\nc\nb\na\ne\n", "--retry-failed", "--", *COUNT_RUNS)
    assert runs(tunemq) == ["b", "e"]
    assert states(tunemq.results()) == {"completed": 5}


def test_points_may_have_more_rows_than_a_spec_holds(tunemq):
    rows = "".join(f"{n:06},x{n}\n" for n in range(10_001))
    tunemq.write("jobs.csv", "id,text\n" + rows)
    flags = ["--points", "jobs.csv", "--name", "big"]
    command = ["--", "echo", "{id}", "{text}"]

    run = tunemq("run", *flags, "--trials", 3, "--print", *command)

    assert run.stdout == "000000 x0\n000001 x1\n000002 x2\n"
    table = csv.DictReader(io.StringIO(tunemq("results", "--format", "csv").stdout))
    assert column(table, "id") == ["000000", "000001", "000002"]


def test_print_writes_stdout_in_order_as_jobs_end(tunemq):
    script = f"""
        case $1 in first) {wait_for_file("second-ran")};; last) {wait_for_file("go")};; esac
        echo "noise" >&2; printf '%s\\0\\033[1m\\n' "$1"; touch "$1-ran"
    """
    tunemq.write("items.txt", "first\nsecond\nlast\n")
    words = ["run", "--each", "f=items.txt", "--cpus", 2, "--print"]
    words += ["--", "sh", "-c", script, "sh", "{f}"]
    run = tunemq.start(*words)

    wait_until(lambda: run.stdout == "first\0\x1b[1m\nsecond\0\x1b[1m\n", "the first two")
    tunemq.write("go", "")
    assert run.wait().stdout.split("\0\x1b[1m\n") == ["first", "second", "last", ""]
    assert tunemq(*words).stdout == run.stdout


@pytest.mark.parametrize("flags", [["--each", "f=list"], ["--points", "list"]])
def test_print_follows_the_present_list(tunemq, flags):
    def run(*items):
        header = ["f"] if "--points" in flags else []
        tunemq.write("list", "\n".join([*header, *items]))
        done = tunemq("run", *flags, "--print", "--", "sh", "-c", 'echo "$PARAM_f" | tee -a ran')
        assert done.stdout.split() == list(items)
        return done.stderr

    run("b", "007", "d", "b")
    assert runs(tunemq) == ["007", "b", "b", "d"]
    assert "stored job" not in run("a", "d", "b", "c", "007", "b", "b")
    assert runs(tunemq) == ["a", "b", "c"]

    messages = run("c", "b")
    assert runs(tunemq) == []
    assert "--print left out 5 stored jobs" in messages
    assert "the list no longer holds 5 stored jobs" in messages


def test_print_keeps_a_grid_and_long_outputs_in_order_and_skips_what_never_ran(tunemq):
    script = 'printf "%s%s%01500000d\\n" "$PARAM_f" "$PARAM_n" 0'
    flags = ["-p", "n=1,2", "--print", "--", "sh", "-c", script]
    run_items(tunemq, b"c\n", *flags)

    run = run_items(tunemq, b"a\nb\nc\n", "--trials", "4", *flags)

    lines = [(line[:2], len(line)) for line in run.stdout.splitlines()]
    assert lines == [(job, 1_500_002) for job in ("a1", "a2", "c1", "c2")]


def test_outputs_say_when_prune_took_a_part_of_them(tunemq):
    command = ["--", "sh", "-c", 'echo "$PARAM_f" | tee "$TUNEMQ_TRIAL_DIR/out"']
    run_items(tunemq, b"a\n", *command)
    tunemq("prune", "--older-than", "0s", "--files-only")
    run_items(tunemq, b"a\nb\n", *command)

    logs = tunemq("logs", "all")

    assert logs.stdout == "b\n"
    assert "prune deleted" in logs.stderr
    assert "prune deleted" in tunemq("pull", "all", "out").stderr


def test_print_ends_the_jobs_when_its_reader_has_gone(tunemq):
    spec = jobs(f'echo text; [ "$PARAM_n" = 0 ] || {wait_for_file("never")}', 2)
    run = tunemq.start("run", tunemq.write("spec.yaml", spec), "--print", stdout=subprocess.PIPE)
    run.popen.stdout.close()

    run.wait(141)
    assert tunemq.living() == {}


@pytest.fixture
def mixed_batch(tunemq):
    """Job N prints two lines, leaves a file and exits with the status N. Job 3 is killed."""
    script = """
        echo "out $1"; printf "end $1"; echo "file $1" > "$TUNEMQ_TRIAL_DIR/result"
        [ "$1" != 3 ] || kill -9 $$; exit "$1"
    """
    started = time.time()
    run_items(tunemq, b"0\n1\n2\n3\n", "--", "sh", "-c", script, "sh", "{f}", expect=1)
    return started


def test_logs_and_pull_take_all_jobs(tunemq, mixed_batch):
    assert tunemq("logs", "all").stdout == "".join(f"out {n}\nend {n}\n" for n in range(4))
    tagged = tunemq("logs", "batch", "all", "--state", "completed,pruned", "--tag")
    assert tagged.stdout == "[0] out 0\n[0] end 0\n"
    last = tunemq("logs", "all", "--json").stdout.splitlines()[-1]
    assert json.loads(last) == {"trial": 3, "line": "end 3"}

    tunemq("pull", "batch", "all", "every")
    tunemq("pull", "all", "failed", "--state", "failed")
    files = {str(file.relative_to(tunemq.path)): file for file in tunemq.path.glob("*/*/result")}
    assert {name: file.read_text() for name, file in files.items()} == {
        f"{folder}/{n}/result": f"file {n}\n"
        for folder, first in [("every", 0), ("failed", 1)]
        for n in range(first, 4)
    }

    assert "which trial of 'batch'?" in tunemq("logs", "batch", expect=2).stderr
    assert "which trial of 'batch'?" in tunemq("pull", "batch", "out", expect=2).stderr
    assert "needs `all`" in tunemq("logs", 1, "--state", "failed", expect=2).stderr


def test_results_are_a_job_log(tunemq, mixed_batch):
    trials = tunemq.results()
    assert column(trials, "exit_status") == [0, 1, 2, 137]
    assert all(mixed_batch <= one["started"] <= one["ended"] <= time.time() for one in trials)

    rows = list(csv.DictReader(io.StringIO(tunemq("results", "--format", "csv").stdout)))
    for name in ("exit_status", "started", "ended"):
        assert [float(row[name]) for row in rows] == column(trials, name)
    header, failed = tunemq("results", "--state", "failed").stdout.splitlines()[:2]
    assert " ".join(header.split()) == "trial state f exit_status started ended time note"
    assert failed.split()[:4] == ["1", "failed", "1", "1"]


def test_results_too_large_for_memory_pass_through_a_file(tunemq):
    script = """
        printf '{"attrs": {"a%s": "%0200000d"}}\\n' $((PARAM_n / 24)) "$PARAM_n" >&3; read -r ok <&3
    """
    tunemq.run(jobs(script, 25))
    scratch = tunemq.folder("scratch")

    text = tunemq("results", "--format", "csv", env={"TMPDIR": str(scratch)}).stdout

    header, *rows = (line.split(",") for line in text.splitlines())
    assert header[-2:] == ["attrs.a0", "attrs.a1"]
    assert ["".join(row[-2:]) for row in rows] == [f"{n:0200000}" for n in range(25)]
    assert list(scratch.iterdir()) == []
    assert len(tunemq("results").stdout.splitlines()) == 26
