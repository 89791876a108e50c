"""What a release stored opens whole in every later build, and a backup restores it."""

import json
import shutil
import tarfile

import pytest
from trials import jobs, states
from workspace import ROOT

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*"))


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def stored(request, tunemq):
    """Unpacks a fixture's state folder, which tests/fixtures/make_fixture.py describes."""
    with tarfile.open(request.param / "state.tar.gz") as archive:
        archive.extractall(tunemq.path)
    return request.param


def test_there_is_a_fixture():
    assert FIXTURES


def test_every_stored_record_reads_the_same(tunemq, stored):
    expected = json.loads((stored / "results.json").read_text())

    assert {one["name"] for one in tunemq.json("list")} == set(expected)
    for name, trials in expected.items():
        for then, now in zip(trials, tunemq.results(name), strict=True):
            # Later builds may add fields, and word a reason otherwise.
            assert {key: now[key] for key in then if key != "reason"} == {
                key: value for key, value in then.items() if key != "reason"
            }


def test_stored_logs_and_files_come_back(tunemq, stored):
    assert tunemq("logs", "batch", 0).stdout == "job 0\n"
    tunemq("pull", "batch", 0, "out")
    assert (tunemq.path / "out/model").read_text() == "0\n"


def test_a_stored_search_goes_on_from_its_snapshot_and_checkpoints(tunemq, stored):
    broker = tunemq.start("broker", "--listen", f"ipc://{tunemq.root}/b")
    tunemq.env["TUNEMQ_BROKER"] = f"ipc://{tunemq.root}/b"
    paused = [one["trial"] for one in tunemq.results("ladder") if one["state"] == "paused"]
    tunemq.agent("a")
    tunemq("resume", "ladder")
    tunemq("watch", "ladder")

    trials = tunemq.results("ladder")
    assert set(states(trials)) == {"completed", "pruned"}
    promoted = next(trial for trial in paused if trials[trial]["attempts"] > 1)
    assert "resuming" in tunemq("logs", "ladder", promoted).stdout
    broker.stop()


def test_a_copy_of_the_folder_is_a_backup(tunemq):
    script = 'echo "$PARAM_n" > "$TUNEMQ_TRIAL_DIR/model"'
    tunemq("run", tunemq.write("batch.yaml", jobs(script, 2)))
    before = tunemq.results()
    backup = tunemq.root / ("a folder whose path is too long for a Unix socket " * 2)
    shutil.copytree(tunemq.path / ".tunemq", backup, ignore=shutil.ignore_patterns("run"))
    shutil.rmtree(tunemq.path / ".tunemq")

    assert tunemq.results("--dir", backup) == before
    tunemq("pull", "batch", 1, "out", "--dir", backup)
    assert (tunemq.path / "out/model").read_text() == "1\n"
