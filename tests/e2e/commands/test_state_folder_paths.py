"""A state folder works wherever it lies, from the command line and from Python."""

import sys

import pytest
from workspace import BINARY, ROOT

TUNE = """
    import tunemq

    def train(params):
        tunemq.report(y=params["x"], checkpoint=params["x"])

    tunemq.Tuner(train, {"x": [2, 1]}, minimize="y", progress=False).fit()
    print(tunemq.Results.load("train").best.load_checkpoint())
"""


@pytest.mark.parametrize(
    "name",
    ["a,b", "a b", "a:b", "'\"$#*ü", "/".join(["long" * 50] * 6)],
    ids=["comma", "space", "colon", "quotes", "long"],
)
def test_a_state_folder_below_an_awkward_path(tunemq, tmp_path_factory, name):
    # A short start keeps the sockets in the folder wherever its name allows that.
    tunemq.path = tmp_path_factory.mktemp("p") / name
    spec = {"name": "echo", "command": "echo y={x}", "params": {"x": [2, 1]}, "minimize": "y"}
    assert sorted(record["score"] for record in tunemq.run(spec)) == [1, 2]
    assert "y=" in tunemq("logs", "echo", 0).stdout

    environment = {"TUNEMQ_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "client/python")}
    script = tunemq.spawn(sys.executable, tunemq.write("tune.py", TUNE), env=environment)
    assert script.wait(0).stdout == "1\n"
