"""What passes into and out of jobs: inputs, stdout, exit statuses and checkpoints."""

import subprocess

from processes import wait_until
from trials import column, jobs, report, wait_for_file
from workspace import BINARY


def submit(tunemq, name, spec):
    tunemq.write(f"{name}.yaml", spec | {"name": name, "ship": False})
    tunemq("submit", f"{name}.yaml")


def test_a_trial_finds_the_outputs_of_a_batch_and_of_a_search(tunemq):
    tunemq.broker()
    tunemq.agent("a")
    leave = 'echo "made $PARAM_n" > "$TUNEMQ_TRIAL_DIR/out"'
    submit(tunemq, "prepare", jobs(f'[ "$PARAM_n" = 1 ] || {leave}', 2))
    submit(tunemq, "tune", jobs(f"{leave}; echo loss=$PARAM_n", 3, maximize="loss"))
    show = 'cd "$TUNEMQ_INPUTS"; find . -type f | sort | xargs grep ""; stat -c %i tune/out'
    submit(tunemq, "both", jobs(show, 1, after=["prepare", "tune"]))
    submit(tunemq, "one", jobs(show, 1, after=["tune"]))
    tunemq("watch", "both")
    tunemq("watch", "one")

    *files, inode = tunemq("logs", "both", 0).stdout.splitlines()
    assert files == [
        "./prepare/0/out:made 0",
        './prepare/0/params.json:{"n":0}',
        './prepare/1/params.json:{"n":1}',
        "./tune/out:made 2",
        './tune/params.json:{"n":2}',
    ]
    # The same inode shows that it was fetched once.
    assert tunemq("logs", "one", 0).stdout.splitlines() == [*files[3:], inode]
    assert tunemq("try", "both.yaml").stdout.splitlines()[:-1] == files


def test_stdout_is_kept_whole_and_byte_for_byte(tunemq):
    script = r"printf 'a\r\033[0m\377\n'; echo noise >&2; seq $((PARAM_n * 1500000)); printf end"
    tunemq.write("spec.yaml", jobs(script, 2))
    with (tunemq.root / "printed").open("wb") as printed:
        tunemq.spawn(BINARY, "run", "spec.yaml", "--print", stdout=printed).wait()

    expected = subprocess.check_output(["sh", "-c", f"for PARAM_n in 0 1; do {script}; done"])
    assert (tunemq.root / "printed").read_bytes() == expected


def test_a_record_has_the_exit_status_that_a_shell_would_give(tunemq):
    script = "case $PARAM_n in 0) exit 0;; 1) exit 42;; 2) kill -TERM $$;; esac"

    assert column(tunemq.run(jobs(script, 3), expect=None), "exit_status") == [0, 42, 143]


def test_every_one_of_many_short_jobs_has_its_own_log(tunemq):
    tunemq.run(jobs("echo out $PARAM_n", 300))

    logs = tunemq("logs", "spec", "all").stdout
    assert [line for line in logs.splitlines() if line.startswith("out")] == [
        f"out {number}" for number in range(300)
    ]


def test_a_preempted_trial_resumes_from_what_it_saved_in_its_grace(tunemq):
    script = f"""
        if [ "$TUNEMQ_ATTEMPT" = 2 ]; then
          cat "$TUNEMQ_CHECKPOINT/model" "$TUNEMQ_TRIAL_DIR/kept" > resumed; echo loss=1; exit
        fi
        save() {{
          mkdir saved; echo model > saved/model; echo kept > "$TUNEMQ_TRIAL_DIR/kept"
          {report(1, 2, "saved")}; exit
        }}
        trap save TERM; touch started; set +e; {wait_for_file("never")}
    """
    tunemq.broker()
    tunemq.agent("a", "--cpus", 1)
    submit(tunemq, "slow", jobs(script, 1, minimize="loss", keep_dir=True, watchdog={"grace": 60}))
    wait_until((tunemq.path / "started").exists, "the trial")
    submit(tunemq, "urgent", jobs("true", 1, priority=10, preempt=True))
    tunemq("watch", "slow")

    assert (tunemq.path / "resumed").read_text() == "model\nkept\n"
