"""What every Python trial is given at start-up. tests/frameworks/ has the real frameworks."""

import json

import pytest
from trials import PYTHON


def run(tunemq, program, expect=0, **keys):
    tunemq.write("train.py", program)
    spec = {"command": [PYTHON, "train.py"], "params": {"x": [1]}, "minimize": "loss"}
    [trial] = tunemq.run(spec | keys, expect=expect)
    return trial


def test_a_trial_with_no_framework_imports_nothing_for_the_capture(tunemq):
    program = """
        import sys

        with open(sys.argv[1], "w") as file:
            print(*sys.modules, file=file)
        print("loss=1")
    """
    everything = ["lightning", "keras", "transformers", "wandb", "tensorboard"]
    run(tunemq, program, command=[PYTHON, "train.py", "inside"], capture=everything)
    tunemq.spawn(PYTHON, "train.py", "outside").wait()

    inside, outside = (
        {*(tunemq.path / name).read_text().split()} for name in ("inside", "outside")
    )
    ours = {"sitecustomize", "_tunemq_import_hooks", "_tunemq_capture", "faulthandler", "fcntl"}
    assert "_tunemq_capture" in inside
    assert inside - outside <= ours


def test_the_users_own_sitecustomize_runs(tunemq):
    tunemq.write("site/sitecustomize.py", "LOSS = 7\n")
    program = "import sitecustomize; print(f'loss={sitecustomize.LOSS}')"

    assert run(tunemq, program, env={"PYTHONPATH": "site"})["score"] == 7


@pytest.mark.parametrize("preload", [[], ["keras"]])
def test_an_unknown_version_of_a_framework_runs_and_gets_a_hint(tunemq, preload):
    tunemq.write("keras.py", "__version__ = '99'\n")
    program = """
        import keras

        assert type(keras.__loader__).__name__ == "SourceFileLoader"
        print("loss=3")
    """

    assert run(tunemq, program, preload=preload)["score"] == 3
    assert "Capture from keras is off" in json.dumps(tunemq.json("status")["hints"])


def test_nothing_is_written_to_a_socket_that_a_child_has_in_place_of_the_reports(tunemq):
    tunemq.write("keras.py", "")
    program = """
        import os, socket, subprocess, sys

        ours, theirs = socket.socketpair()
        os.dup2(theirs.fileno(), 3)
        theirs.close()
        subprocess.run([sys.executable, "-c", "import keras"], pass_fds=[3], check=True, timeout=60)
        os.close(3)
        print(f"loss={len(ours.recv(1000))}")
    """

    assert run(tunemq, program)["score"] == 0


@pytest.mark.parametrize("line", ["breakpoint()", "import pdb; pdb.set_trace()"])
def test_a_breakpoint_points_to_try(tunemq, line):
    message = run(tunemq, line, expect=1)["error"]["message"]

    assert "tunemq try" in message
    assert "Tuner.try_one" in message


def test_a_breakpoint_works_where_there_is_input_for_the_debugger(tunemq):
    command = ["sh", "-c", f"echo continue | {PYTHON} train.py"]

    assert run(tunemq, "breakpoint()\nprint('\\nloss=2')", command=command)["score"] == 2
