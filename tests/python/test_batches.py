"""Items, outputs, chains and `tunemq.map`."""

import itertools
import os
import time
from pathlib import Path

import pytest
import tunemq

pytestmark = pytest.mark.usefixtures("here")


def echo(params):
    print(params["f"])
    (tunemq.context().folder / "copy").write_text(str(params["f"]))
    assert params["f"] != "bad"


def test_any_iterable_gives_items_and_a_longer_one_runs_only_the_new():
    first = ["007", "two\nlines", Path("a b"), 5]
    results = tunemq.Tuner(echo, each={"f": iter(first)}).fit()
    assert [trial.params["f"] for trial in results] == ["007", "two\nlines", "a b", 5]

    results = tunemq.Tuner(echo, each={"f": (item for item in ["new", *first])}).fit()
    assert [(t.params["f"], t.attempts) for t in results][3:] == [(5, 1), ("new", 1)]
    assert len(tunemq.Tuner.restore("echo").fit()) == 5


def test_files_open_files_and_patterns_give_items_to_a_command(here):
    here.write("list.txt", "a\r\n\nb\n")
    here.write("data/one.wav", "")
    with open("list.txt") as lines:
        each = {"f": "list.txt", "g": lines}
        tuner = tunemq.Tuner("echo {f}{g} {w:stem}", each=each, glob={"w": "data/*.wav"})

    assert [text for _, text in tuner.fit().logs()] == [
        f"{f}{g} one\n" for f, g in itertools.product("ab", repeat=2)
    ]


@pytest.mark.parametrize(
    ("items", "complaint"),
    [
        (["a", "\udcff"], "item 2 is not UTF-8"),
        ([object()], r"item 1: .*tunemq\.map"),
        (3, "a file's path or an iterable"),
        ([], "holds no item"),
    ],
)
def test_bad_items_are_refused_before_any_job(items, complaint):
    with pytest.raises(tunemq.InvalidError, match=complaint):
        tunemq.Tuner(echo, each={"f": items}).fit()


def test_try_one_takes_the_first_item_or_a_given_one(capfd):
    tuner = tunemq.Tuner(lambda params: params, each={"f": ["a", "b"]})
    assert (tuner.try_one(), tuner.try_one({"f": "z"})) == ({"f": "a"}, {"f": "z"})

    tunemq.Tuner("echo got {f}", each={"f": ["a", "b"]}).try_one()
    assert "got a" in capfd.readouterr().out


def test_points_past_the_size_of_a_spec_become_items_that_a_restore_keeps(here):
    address = here.broker().address
    points = here.write("points.csv", "n\n" + "".join(f"{n}\n" for n in range(10_001)))
    submitted = tunemq.Tuner("echo {n}", points=points, broker=address).submit()
    points.unlink()
    restored = tunemq.Tuner.restore("echo", broker=address, priority=1).submit()

    assert restored.status()["trials"] == restored.definition()["items"]["count"] == 10_001
    assert restored.status()["id"] == submitted.status()["id"]


def test_all_logs_and_artifacts_are_read_by_state(here):
    results = tunemq.Tuner(echo, each={"f": ["a", "bad", "c"]}).fit(raise_on_failure=False)

    assert list(results.logs("completed")) == [(0, "a\n"), (2, "c\n")]
    folder = results.pull_all("out", state="completed")
    assert {file.parent.name: file.read_text() for file in folder.glob("*/copy")} == {
        "0": "a",
        "2": "c",
    }
    assert [trial.exit_status for trial in results] == [0, 1, 0]


def test_an_experiment_reads_the_outputs_of_the_one_before():
    tunemq.Tuner(echo, each={"f": ["made"]}).fit()

    def read(params):
        return (tunemq.context().inputs / "echo/0/copy").read_text()

    assert tunemq.Tuner(read, {"x": [1]}, after=["echo"]).fit()[0].value == "made"


def test_map_takes_and_yields_any_objects_in_order_and_leaves_nothing(here):
    class Box:
        def __init__(self, size):
            self.content = b"x" * size

    sizes = [3, 100_000, 0, 3]
    boxes = list(tunemq.map(lambda box: Box(2 * len(box.content)), map(Box, sizes)))

    assert [len(box.content) for box in boxes] == [2 * size for size in sizes]
    assert list(tunemq.map(lambda item: item, [None, 1, {"loss": 2}])) == [None, 1, {"loss": 2}]
    assert list(tunemq.map(len, [])) == []
    assert (list(here.path.iterdir()), here.living()) == ([], {})
    assert "map" not in tunemq.__all__


def test_map_yields_before_later_items_end_and_closing_ends_them(here):
    results = tunemq.map(lambda seconds: time.sleep(seconds) or "done", [0, 200])

    assert next(results) == "done"
    results.close()
    assert not here.living()


def test_map_raises_an_items_exception_in_its_turn():
    results = tunemq.map(lambda x: 1 / x, [1, 2, 0, 4])

    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError) as raised:
        next(results)
    assert "item 2" in raised.value.__notes__[-1]
    with pytest.raises(tunemq.TrialFailed, match="SIGABRT"):
        list(tunemq.map(lambda _: os.abort(), [1]))


def test_a_program_may_end_in_the_middle_of_a_map_on_a_fleet(here, script):
    address = here.broker().address
    here.agent("one")
    source = """
        import time, tunemq
        results = tunemq.map(lambda seconds: time.sleep(seconds) or "done", [0, 200])
        print(next(results))
    """
    assert script(source).wait().stdout == "done\n"
    assert tunemq.Client(address).experiments() == []
