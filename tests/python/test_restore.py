"""Interrupting, resuming and reading a stored experiment."""

import signal
from pathlib import Path

import pytest
import tunemq
from processes import wait_until

pytestmark = pytest.mark.usefixtures("here")


def size(params):
    return len(params["in"]["data"]) + params["x"]


def space(*items):
    return {"in": {"data": tunemq.choice({"only": list(items)})}, "x": range(4)}


def tune():
    return tunemq.Tuner(size, space(1), minimize="y", trials=1, search="grid").fit()


def test_goes_further_with_the_stored_function_and_objects_or_with_new_ones():
    tune()
    tunemq.Tuner.restore("size", trials=2).fit()
    stored = tunemq.Tuner.restore(".tunemq", size, trials=3).fit()
    afresh = tunemq.Tuner.restore(Path(".tunemq"), size, space(*range(50)), trials=4).fit()

    assert stored[2].params == {"in": {"data": [1]}, "x": 2}
    assert [trial.score for trial in afresh] == [1, 2, 3, 53]


def test_another_function_or_space_is_refused_with_both_sides():
    tune()
    with pytest.raises(tunemq.ConflictError, match="was size, and is now len"):
        tunemq.Tuner.restore("size", len)
    with pytest.raises(tunemq.ConflictError, match=r"params.x: was \[0, ?1, ?2, ?3\], is now \[7"):
        tunemq.Tuner.restore("size", size, space(1) | {"x": [7, 8]}).fit()
    with pytest.raises(tunemq.ConflictError, match="fresh=True"):
        tunemq.Tuner(size, space(1), maximize="y").fit()

    assert tunemq.Tuner(size, space(1), maximize="y", fresh=True).fit().best.score == 4
    assert tunemq.Results.load("size-1").best.score == 1


def test_results_are_read_without_running_anything(here):
    with pytest.raises(tunemq.NotFoundError, match="no experiments in"):
        tunemq.Results.load("size")
    assert not (here.path / ".tunemq").exists()
    tune()
    (here.path / ".tunemq").rename(here.path / "moved")

    assert tunemq.Results.load("moved").best.params == {"in": {"data": "only"}, "x": 0}
    assert len(tunemq.Tuner.restore("size", dir="moved", trials=4).results()) == 1


@pytest.mark.parametrize(
    ("failed", "state", "began_at"),
    [("keep", "failed", None), ("resume", "completed", 2), ("restart", "completed", 0)],
)
def test_failed_trials_stay_resume_or_restart(here, failed, state, began_at):
    def train(params):
        start = tunemq.load_checkpoint(0)
        for step in range(start + 1, 4):
            assert step < 3 or not params["fragile"] or Path("mended").exists()
            tunemq.report(step=step, y=1, checkpoint=step)
        return {"began_at": start}

    tunemq.Tuner(train, {"fragile": [True, False]}, minimize="y", search="grid").fit()
    here.write("mended", "")
    trial = tunemq.Tuner.restore("train", train, failed=failed).fit()[0]

    assert (trial.state, trial.metrics.get("began_at")) == (state, began_at)


INTERRUPTED = """
    import pathlib, sys, time, tunemq

    class Slow:
        count = began_at = 0

        def step(self):
            self.count += 1
            if self.count == 3 and not pathlib.Path("reached").exists():
                pathlib.Path("reached").touch()
                while not pathlib.Path("signalled").exists():
                    time.sleep(0.01)
            time.sleep(0 if pathlib.Path("hurry").exists() else 0.1)
            return {"y": 1, "began_at": self.began_at}

        def save(self, folder):
            (folder / "count").write_text(str(self.count))

        def load(self, folder):
            self.count = self.began_at = int((folder / "count").read_text())

    if sys.argv[1:]:
        [trial] = tunemq.Tuner.restore("Slow", Slow, unfinished=sys.argv[1]).fit(
            raise_on_failure=False)
        print(trial.state, trial.step == 500, trial.metrics["began_at"] >= 3)
    else:
        tunemq.Tuner(Slow, {"x": [1]}, minimize="y", steps=500, watchdog={"grace": "60s"}).fit()
"""


@pytest.mark.parametrize(
    ("unfinished", "outcome"),
    [
        ("resume", "completed True True"),
        ("restart", "completed True False"),
        ("cancel", "cancelled False False"),
    ],
)
def test_ctrl_c_leaves_a_resumable_experiment(here, script, unfinished, outcome):
    first = script(INTERRUPTED)
    wait_until((here.path / "reached").exists)
    first.signal(signal.SIGINT)
    here.write("signalled", "")
    first.wait(-signal.SIGINT)
    assert "To resume" in first.stderr
    assert not here.living()

    here.write("hurry", "")
    assert script(INTERRUPTED, unfinished).wait().stdout == f"{outcome}\n"


def test_a_second_ctrl_c_skips_the_grace(here, script):
    first = script(INTERRUPTED.replace("60s", "1h"))
    wait_until((here.path / "reached").exists)
    first.signal(signal.SIGINT)
    wait_until(lambda: "To resume" in first.stderr)
    wait_until(lambda: first.signal(signal.SIGINT) or first.returncode is not None)
    here.assert_nothing_left()


def test_nothing_outlives_a_killed_script(here, script):
    first = script(INTERRUPTED)
    wait_until((here.path / "reached").exists)
    first.kill()
    here.assert_nothing_left()
